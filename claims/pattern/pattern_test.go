package pattern_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/githarness/githarness/claims/pattern"
)

func must(t testing.TB, text string) pattern.Pattern {
	t.Helper()
	p, err := pattern.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestMatch(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"src/a.go", "src/a.go", true},
		{"src", "src/a.go", false},
		{"src/**", "src", false},
		{"src/**", "src/x/y", true},
		{"**/a.go", "a.go", true},
		{"*", ".env", true},
		{"app/[id].tsx", "app/[id].tsx", true},
		{"app/[id].tsx", "app/i.tsx", false},
		{"{{name}}/x", "{{name}}/x", true},
		{"{a,b{c,d}}/x", "bd/x", true},
		{`a\*`, "a*", true},
		{`a\*`, "ab", false},
		{"?", "é", true},
		{"caf\u00e9", "cafe\u0301", true},
		{"a**b", "a/b", false},
	} {
		if got := must(t, c.pattern).Match(c.path); got != c.want {
			t.Errorf("%q matches %q = %v", c.pattern, c.path, got)
		}
	}
}

func TestParseTree(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"src", "src", true},
		{"/src", "src/x/y", true},
		{"./src/", "src/x", true},
		{"src/", "src", false},
		{"{a,b}", "b/x", true},
		{"lib/*", "lib/x/y.go", false},
		{".", "x/y", true},
	} {
		p, err := pattern.ParseTree(c.pattern)
		if err != nil || p.Match(c.path) != c.want {
			t.Errorf("%q matches %q = %v, %v", c.pattern, c.path, !c.want, err)
		}
	}
}

func TestBadPatterns(t *testing.T) {
	for _, text := range []string{
		"", "/a", "a//b", "a/../b", "a/{b", "a}", `src\a.go`, "a\nb", "a\xff", "{a,}/b",
		strings.Repeat("a", 2000), strings.Repeat("{a,b}", 200), strings.Repeat("{", 300) + strings.Repeat("a,}", 200),
	} {
		if _, err := pattern.Parse(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestOverlapExamples(t *testing.T) {
	for _, c := range []struct{ a, b, want string }{
		{"src/*.go", "src/*.md", ""},
		{"services/**/*.go", "services/a/**", "services/a/x.go"},
		{"src/*", "src/api/**", ""},
		{".?", "?.", ""},
		{"?.", "*.*", "x."},
		{"**/test/**", "src/**/*.go", "src/test/x.go"},
	} {
		if got, ok := pattern.Overlap(must(t, c.a), must(t, c.b)); ok != (c.want != "") || ok && got != c.want {
			t.Errorf("Overlap(%q, %q) = %q, %v; want %q", c.a, c.b, got, ok, c.want)
		}
	}
}

// These take longer than any test timeout if an operation is exponential.
func TestPathologicalPatterns(t *testing.T) {
	stars := must(t, strings.Repeat("*a", 400)+"*b")
	deep := must(t, strings.Repeat("**/a/", 200)+"b")
	if stars.Match(strings.Repeat("a", 1000)) || deep.Match(strings.Repeat("a/", 1000)+"c") {
		t.Error("matched a path without the final b")
	}
	for _, other := range []string{strings.Repeat("a", 1000), strings.Repeat("a/", 500) + "c", strings.Repeat("*a", 400)} {
		for _, p := range []pattern.Pattern{stars, deep} {
			if example, ok := pattern.Overlap(p, must(t, other)); ok {
				t.Errorf("overlap on %q", example)
			}
		}
	}
}

func randomPattern(r *rand.Rand) string {
	segments := make([]string, 1+r.IntN(3))
	for i := range segments {
		for segments[i] == "" || segments[i] == "." || segments[i] == ".." {
			segments[i] = ""
			for range 1 + r.IntN(2) {
				segments[i] += []string{"a", "a", "b", ".", "*", "*", "?", "{a,b}"}[r.IntN(8)]
			}
		}
	}
	return strings.Join(segments, "/")
}

// allPaths lists every valid path of up to three segments of up to two characters.
func allPaths() []string {
	names := []string{"a", "b", "aa", "ab", "ba", "bb", "a.", "b.", ".a", ".b"}
	paths := slices.Clone(names)
	for i := 0; strings.Count(paths[i], "/") < 2; i++ {
		for _, name := range names {
			paths = append(paths, paths[i]+"/"+name)
		}
	}
	return paths
}

// A claimed overlap is proved by its example, and a denied one is checked
// against every small path, so both answers are tested.
func TestOverlapAndCoversAgainstEnumeration(t *testing.T) {
	r, paths := rand.New(rand.NewPCG(1, 2)), allPaths()
	overlaps, covers := 0, 0
	for range 6000 {
		a, b := must(t, randomPattern(r)), must(t, randomPattern(r))
		example, ok := pattern.Overlap(a, b)
		if ok {
			overlaps++
			if literal, err := pattern.Parse(pattern.Escape(example)); err != nil || !a.Match(example) || !b.Match(example) {
				t.Fatalf("%q and %q: bad example %q: %v", a, b, literal, err)
			}
		}
		covered := pattern.Covers(a, b)
		if covered {
			covers++
		}
		for _, path := range paths {
			if b.Match(path) && (a.Match(path) && !ok || !a.Match(path) && covered) {
				t.Fatalf("%q and %q: overlap %v and covers %v are contradicted by %q", a, b, ok, covered, path)
			}
		}
	}
	if overlaps < 500 || overlaps > 5500 || covers < 50 {
		t.Errorf("a lopsided sample: %d overlaps, %d covers", overlaps, covers)
	}
}

func TestMatchAgainstDoublestar(t *testing.T) {
	r, paths := rand.New(rand.NewPCG(3, 4)), allPaths()
	for range 600 {
		text := randomPattern(r)
		p := must(t, text)
		// The languages differ in one thing: doublestar's "a/**" also matches "a".
		if strings.HasSuffix("/"+text, "/**") {
			text += "/*"
		}
		for _, path := range paths {
			if want := doublestar.MatchUnvalidated(text, path); p.Match(path) != want {
				t.Fatalf("%q matches %q: doublestar says %v", p, path, want)
			}
		}
	}
}

func TestIndexAgainstMatch(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var index pattern.Index
	patterns := []pattern.Pattern{must(t, "**/*.*"), must(t, "**/**/?b*")}
	for range 200 {
		patterns = append(patterns, must(t, randomPattern(r)))
	}
	for i, p := range patterns {
		index.Add(p, i)
	}
	for _, path := range append(allPaths(), "a/\x01", "a/b/a/b/ab") {
		found := map[int]bool{}
		index.Each(path, func(id int) { found[id] = true })
		for i, p := range patterns {
			if found[i] != p.Match(path) {
				t.Fatalf("%q on %q: the index says %v", p, path, found[i])
			}
		}
	}
}

func FuzzPatterns(f *testing.F) {
	f.Add("src/**/*.{go,md}", "src/a/?.go")
	f.Add(`a\{b`, "{a,b{c,}}*")
	f.Fuzz(func(t *testing.T, x, y string) {
		a, errA := pattern.Parse(x)
		b, errB := pattern.Parse(y)
		// A combining mark after a wildcard would merge with the example's filler.
		if errA != nil || errB != nil || strings.ContainsFunc(x+y, func(r rune) bool { return r >= 0x300 }) {
			return
		}
		example, ok := pattern.Overlap(a, b)
		if _, back := pattern.Overlap(b, a); back != ok {
			t.Fatal("overlap is not symmetric")
		}
		if ok && (!a.Match(example) || !b.Match(example)) {
			t.Fatalf("bad example %q", example)
		}
		if pattern.Covers(a, b) && !ok {
			t.Fatal("covers without overlapping")
		}
	})
}

func TestSetAgainstOverlap(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	var set pattern.Set
	var patterns []pattern.Pattern
	for i := range 200 {
		patterns = append(patterns, must(t, randomPattern(r)))
		set.Add(patterns[i], i)
	}
	for _, p := range patterns {
		found := map[int]bool{}
		set.Overlapping(p, func(id int, _ string) { found[id] = true })
		for i, other := range patterns {
			if _, want := pattern.Overlap(p, other); found[i] != want {
				t.Fatalf("%q and %q: the set says %v", p, other, found[i])
			}
		}
	}
}
