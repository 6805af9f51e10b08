package codeowners_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	reference "github.com/hmarr/codeowners"

	"github.com/githarness/githarness/internal/codeowners"
	"github.com/githarness/githarness/internal/policy"
)

// imported takes a file through the text of a policy, as the command does.
func imported(t testing.TB, text string, dialect codeowners.Dialect, files []string) *policy.Policy {
	t.Helper()
	rules, _ := codeowners.Convert(text, dialect, files)
	toml, _, err := policy.MergeOwners("", &policy.Policy{}, rules)
	if err != nil {
		t.Fatal(err)
	}
	p, err := policy.Parse([]byte(toml))
	if err != nil {
		t.Fatalf("%v\n%s", err, toml)
	}
	return p
}

func ownersOf(p *policy.Policy, path string) []string {
	if rule := p.Ownership().Rule(path); rule != nil {
		return rule.Owners
	}
	return nil
}

// pathsFor makes paths at, under, beside and above what each rule names.
func pathsFor(text string) []string {
	var paths []string
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 && words[0][0] != '#' {
			for _, fill := range []*strings.Replacer{strings.NewReplacer("**", "x/y", "*", "x", "?", "x"), strings.NewReplacer("**/", "", "*", "ab", "?", "a")} {
				path := strings.Trim(fill.Replace(words[0]), "/")
				paths = append(paths, path, path+"/f.go", path+"/d/f.go", path+"z", "up/"+path, "up/"+path+"/f.go")
			}
		}
	}
	return paths
}

func agree(t *testing.T, text string) int {
	t.Helper()
	ruleset, err := reference.ParseFile(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	p, paths := imported(t, text, codeowners.GitHub, nil), pathsFor(text)
	for _, path := range paths {
		var want []string
		if rule, err := ruleset.Match(path); err != nil {
			t.Fatal(err)
		} else if rule != nil {
			for _, owner := range rule.Owners {
				want = append(want, owner.String())
			}
		}
		if got := ownersOf(p, path); !slices.Equal(got, want) {
			t.Fatalf("%s: owners %v, want %v in:\n%.2000s", path, got, want, text)
		}
	}
	return len(paths)
}

func TestAgreesWithHmarrOnRandomFiles(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	pick := func(items ...string) string { return items[r.IntN(len(items))] }
	for range 300 {
		var text string
		for i := range 6 {
			glob := pick("", "/") + pick("", "", "a/", "**/", "*/", "a/**/") + pick("a", "b", "*", "*.go", "a?", "a*") + pick("", "", "/", "/**", "/*")
			text += glob + pick(fmt.Sprintf(" @u%d", i), fmt.Sprintf(" @org/t%d u@example.com", i), "") + "\n"
		}
		agree(t, text)
	}
}

// TestAgreesWithHmarrOnRealFiles reads the CODEOWNERS files under $CORPUS.
func TestAgreesWithHmarrOnRealFiles(t *testing.T) {
	if os.Getenv("CORPUS") == "" {
		t.Skip("CORPUS names no folder of real files")
	}
	checked := 0
	err := filepath.WalkDir(os.Getenv("CORPUS"), func(path string, _ os.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); filepath.Base(path) == "CODEOWNERS" && codeowners.Detect(path, string(text)) == codeowners.GitHub {
			t.Logf("%s: %d paths", path, agree(t, string(text)))
			checked++
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("%d files checked: %v", checked, err)
	}
}

func TestExportThenImportKeepsOwners(t *testing.T) {
	text := "* @a\nlib/* @b\n*.md @c\n/docs/ @d e@example.com\n/docs/free\nx{y} @f\n"
	first := imported(t, text, codeowners.GitHub, nil)
	exported, problems := codeowners.Export(first)
	second := imported(t, exported, codeowners.GitHub, nil)
	for _, path := range pathsFor(text) {
		if !slices.Equal(ownersOf(first, path), ownersOf(second, path)) || len(problems) > 0 {
			t.Errorf("%s changed hands in:\n%s%v", path, exported, problems)
		}
	}
}

func FuzzConvert(f *testing.F) {
	f.Add("* @a\n[S][2] @b\n!/x/\n/y\\ z/** @c # d\n", true)
	f.Fuzz(func(t *testing.T, text string, gitlab bool) {
		dialect := codeowners.GitHub
		if gitlab {
			dialect = codeowners.GitLab
		}
		if strings.ToValidUTF8(text, "") == text && !strings.ContainsAny(text, "\r\x00") {
			imported(t, text, dialect, []string{"x/a.md"}) // whatever comes out is a valid policy
		}
	})
}
