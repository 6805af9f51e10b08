//go:build bench

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hmarr/codeowners"
)

func ownerRules(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "[[owners]]\npath  = %q\nowner = \"agent-%d\"\n\n", area(i)+[]string{"", "/**/*.go", "/api/*.proto"}[i%3], i%40)
	}
	return text.String()
}

// busyProject returns a clone with other agents' claims and an ownership map, in
// which this worktree has claimed src on its own branch.
func busyProject(t *testing.T, liveClaims, rules int) place {
	t.Helper()
	root, p := project(t, true)
	p.write("rules", ownerRules(rules))
	p.sh("cat rules >>.githarness.toml && rm rules && git commit -qam Rules && git push -q && git switch -qc work")
	fillClaims(p, liveClaims)
	tidy(root)
	p.run("githarness", "claim", "src")
	return p
}

func TestBenchPreCommit(t *testing.T) {
	for _, c := range []struct {
		claims, rules int
		target        float64
	}{{10, 10, 7}, {scaled(1000), scaled(1000), 10}} {
		p := busyProject(t, c.claims, c.rules)
		p.sh("echo x >>src/a.go && echo x >src/b.go && git add src")
		sizes := fmt.Sprintf(", %s claims, %s rules", count(c.claims), count(c.rules))
		againstRevParse("pre-commit on claimed files"+sizes, c.target, p.timed("githarness", "hook", "pre-commit"))
		againstRevParse("  through its shell script", 0, p.timed(".git/hooks/pre-commit"))
		p.write("../message", "Subject\n")
		trailers := p.timed("githarness", "hook", "prepare-commit-msg", "../message")
		trailers.before = func() { p.write("../message", "Subject\n") }
		againstRevParse("  the trailers", 0, trailers)
	}
}

// hmarr is timed in this process, without starting up, reading or printing.
func TestBenchOwners(t *testing.T) {
	for _, c := range []struct {
		name   string
		shapes []string
		target float64
	}{
		{"literal", []string{"/%s/"}, 1.0 / 2},
		{"glob", []string{"/%s/", "/%s/**/*.go", "*.x%[2]d", "**/gen%[2]d/*_pb.*"}, 1.0 / 20},
	} {
		_, p := project(t, true)
		var rules, paths strings.Builder
		for i := range scaled(1000) {
			shape := c.shapes[i%len(c.shapes)]
			fmt.Fprintf(&rules, "%s @team%d\n", strings.Split(fmt.Sprintf(shape, area(i), i), "%!")[0], i%40)
		}
		for i := range scaled(100000) {
			fmt.Fprintf(&paths, "%s/%s/file%d.%s\n", area(i*7%scaled(1200)), []string{"api", "internal/store", "gen7"}[i%3], i, []string{"go", "md", "x6", "proto"}[i%4])
		}
		p.write("CODEOWNERS", rules.String())
		p.write("../paths", paths.String())
		p.run("githarness", "import", "codeowners")
		owners := p.timed("githarness", "owners", "--stdin")
		owners.stdin = "../paths"
		label := fmt.Sprintf("owners --stdin, %s paths, %s %s rules", count(scaled(100000)), count(scaled(1000)), c.name)
		if scaled(1) > 1 {
			againstRevParse(label, 0, owners)
			continue
		}
		began := time.Now()
		ruleset, err := codeowners.ParseFile(strings.NewReader(rules.String()))
		for lines := bufio.NewScanner(strings.NewReader(paths.String())); err == nil && lines.Scan(); {
			_, err = ruleset.Match(lines.Text())
		}
		if err != nil {
			t.Fatal(err)
		}
		peer := time.Since(began)
		printRatio(label, c.target, median([]time.Duration{owners.once(), owners.once(), owners.once()}), peer, "hmarr", fmt.Sprintf("%3d MB", owners.peakMB()))
	}
}

func TestBenchPreReceive(t *testing.T) {
	for _, commits := range []int{10, scaled(1000)} {
		p := busyProject(t, 10, 10)
		p.sh(fmt.Sprintf(`awk 'BEGIN { for (i = 0; i < %d; i++) printf "commit refs/heads/work\ncommitter Dev <dev@example.com> 1800000000 +0000\ndata 4\nStep\n%%sM 644 inline src/f%%d.go\ndata 2\nx\n\n", i ? "" : "from refs/heads/main\n", i }' | git fast-import --quiet
			git push -q --no-verify origin work:refs/keep/work
			echo "$(git rev-parse main) $(git rev-parse work) refs/heads/work" >../updates`, commits))
		server := p.at("../remote.git")
		hook := server.timed("githarness", "hook", "pre-receive")
		hook.stdin = "../updates"
		againstRevParse("pre-receive, "+count(commits)+" commits", 0, hook)
		server.sh("GIT_TRACE=$PWD/../trace githarness hook pre-receive <../updates")
		trace, _ := os.ReadFile(server.path("../trace"))
		fmt.Printf("%-58s %d\n", "  git processes", strings.Count(string(trace), "built-in: git"))
	}
}
