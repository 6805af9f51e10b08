//go:build unix

package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "put the real output into the manual")

// playPage runs a page of the manual in two new clones, a and b, and returns it with
// the real output. It acts on three things, in order:
//
//	```console        lines "a$ COMMAND", each followed by its output
//	```toml           if it starts "# .githarness.toml", it is added to the policy and pushed
//	<!-- setup: X --> a command that is run in a, unseen
func playPage(t *testing.T, page string) string {
	t.Helper()
	project, _ := filepath.Abs("../..")
	root := place{t, t.TempDir(), []string{"PROJECT=" + project}}
	root.sh(`git init -q --bare shop.git && git init -q a && cd a && mkdir -p services/a && echo 'package a' >services/a/fetch.go
		git add . && git commit -qm Start && git remote add origin ../shop.git && git push -qu origin main
		git clone -q ../shop.git ../b && githarness whoami --set agent-a && cd ../b && githarness whoami --set agent-b`)
	const publish = "git add . && git commit -qm 'Set the policy' && git push -q && git -C ../b pull -q"
	blocks := regexp.MustCompile("(?ms)^```console\n.*?^```$|^```toml\n# .githarness.toml.*?^```$|^<!-- setup: .*? -->$")
	return blocks.ReplaceAllStringFunc(page, func(block string) string {
		if script, ok := strings.CutPrefix(block, "<!-- setup: "); ok {
			root.at("a").sh(strings.TrimSuffix(script, "-->"))
			return block
		}
		if policy, ok := strings.CutPrefix(block, "```toml\n"); ok {
			root.write("more", strings.TrimSuffix(policy, "```"))
			root.at("a").sh("cat ../more >>.githarness.toml && githarness init --no-hooks && " + publish)
			return block
		}
		played := "```console\n"
		for line := range strings.Lines(block) {
			if clone, command, _ := strings.Cut(line, "$ "); clone == "a" || clone == "b" {
				played += line + strings.ReplaceAll(root.at(clone).try("sh", "-c", "exec 2>&1\n"+command).stdout, root.dir, "..")
			}
		}
		return played + "```"
	})
}

// steady masks what differs between runs: ids, times and the alignment that they shift.
func steady(text string) string {
	varying := regexp.MustCompile(`\b([a-z2-7]{8}|[a-z2-7]{12})\b|\b[0-9a-f]{7,64}\b|just now|\b[0-9.]+(ms|s|m|h)( ?[0-9]+m)?\b( ago)?|\d{4}-\d\d-\d\d[0-9T:Z ]*`)
	return strings.Join(strings.Fields(varying.ReplaceAllString(text, "_")), " ")
}

func checkPage(t *testing.T, path string) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	switch played := playPage(t, string(page)); {
	case steady(played) == steady(string(page)):
	case *update:
		place{t: t}.write(path, played)
	default:
		t.Errorf("%s does not show the real output, which make docs puts there:\n%s", path, played)
	}
}

func TestDocsShowRealOutput(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	for _, path := range append(pages, "../../README.md") {
		t.Run(filepath.Base(path), func(t *testing.T) { checkPage(t, path) })
	}
}

func TestThisRepositoryIsSetUp(t *testing.T) {
	root := place{t: t, dir: t.TempDir()}
	place{t: t, dir: "../.."}.run("sh", "-c", `tar -cf - --exclude=./.git --exclude=./bin --exclude=./dist . | tar -xf - -C "$0"`, root.dir)
	if report := root.sh("git init -q && git add . && git commit -qm Start && githarness init >/dev/null && githarness doctor"); strings.Contains(report, "warn") {
		t.Error(report)
	}
}
