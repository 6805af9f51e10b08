//go:build hosts

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestHostsGitea(t *testing.T) {
	g, root := startGitea(t, "lead", "bot"), place{t: t, dir: t.TempDir()}
	url := g.host(root, "lead", "[[owners]]\npath = \"core\"\nowner = \"shared\"\n[agents]\nagent-b = \"bot\"\n")
	const repo = "/repos/lead/project"
	g.until("lead", "POST", repo+"/branch_protections", `{"rule_name": "githarness/log", "enable_push": true}`)
	g.until("lead", "PUT", repo+"/collaborators/bot", `{"permission": "write"}`)
	a, b := root.at("first"), g.clone(root, url, "bot", "b")
	b.sh("githarness whoami --set agent-b && githarness hooks install")

	// Claims over HTTP, with the log protected by the host.
	a.run("githarness", "claim", "core", "--task", "first")
	contains(t, b.expect(1, "githarness", "claim", "core/engine.go"), "is held by")
	contains(t, a.expect(1, "git", "push", "--no-verify", "-f", "origin", "origin/githarness/log~1:refs/heads/githarness/log"), "protected")
	a.run("githarness", "release")
	contains(t, a.run("githarness", "doctor"), "lets this clone push")

	// A hook cannot ask for a password, and does not wait for one.
	b.sh("cp .git/config ../config && git config --unset credential.helper")
	contains(t, b.expect(3, "githarness", "status"), "could not read Username", "not fresh")
	b.sh("cp ../config .git/config")

	// Our pre-receive hook, beside Gitea's own.
	g.as(g.repository("lead"), "githarness", "hooks", "install", "--server")
	b.sh("git switch -qc sneak && echo x >>core/engine.go && git commit -qam Sneak --no-verify")
	contains(t, b.expect(1, "git", "push", "--no-verify", "origin", "sneak"), "core/engine.go is shared")
	contains(t, a.expect(3, "githarness", "claim", "x.txt", "--agent", "agent-b"), "lead may not act as the agent agent-b")

	// Each way of landing, after the claim has passed to somebody else.
	for i, style := range []string{"merge", "squash", "rebase"} {
		file := "core/" + style + ".go"
		b.sh(fmt.Sprintf(`git fetch -q && git switch -qc %s origin/main && githarness claim %s
			for i in 1 2; do echo $i >>%[2]s; git add .; git commit -qm "Step $i"; done
			git push -q origin %[1]s && githarness release`, style, file))
		time.Sleep(1100 * time.Millisecond)
		a.sh("git pull -q && echo x >>README.md && git add . && git commit -qm 'Move on' && git push -q")
		contains(t, a.run("githarness", "claim", file), "unmerged changes to "+file)
		g.until("bot", "POST", repo+"/pulls", fmt.Sprintf(`{"head": %q, "base": "main", "title": "Add it"}`, style))
		g.until("lead", "POST", fmt.Sprintf("%s/pulls/%d/merge", repo, i+1), fmt.Sprintf(`{"Do": %q, "delete_branch_after_merge": true}`, style))
		if status := a.run("githarness", "status"); strings.Contains(status, "unmerged") {
			t.Errorf("after a %s:\n%s", style, status)
		}
		// What CI would say of that push, with the branch gone and the work closed.
		contains(t, a.sh("before=$(git rev-parse HEAD) && git pull -q --prune && test -e "+file+" && githarness check --base $before"), "allowed: 1 file")
	}
	a.run("githarness", "fsck")
}

// guardedProject returns a clone in which another holds src/a.go.
func guardedProject(t *testing.T) place {
	t.Helper()
	root, first := project(t, true)
	first.run("githarness", "claim", "src/a.go")
	return clones(root, 1)[0]
}

// bothRun checks that our hook and one that appends to ../ran both run, once.
func bothRun(p place) {
	p.t.Helper()
	if ran := p.sh("rm -f ../ran; echo x >>free.txt; git add free.txt; git commit -qm Free >/dev/null 2>&1; cat ../ran"); ran != "ran" {
		p.t.Errorf("the other hook left %q", ran)
	}
	contains(p.t, p.sh("echo x >>src/a.go; ! git commit -qm Held src/a.go; git checkout -q src"), "src/a.go is held by")
}

func TestHostsHusky(t *testing.T) {
	p := guardedProject(t)
	p.write(".husky/pre-commit", "echo ran >>../ran\n")
	p.sh("husky && githarness hooks install")
	bothRun(p)
	p.run("husky") // as every npm install does
	bothRun(p)
	p.run("git", "worktree", "add", "-q", "../new")
	contains(t, p.at("../new").sh("echo x >>src/a.go; ! git commit -qam Held"), "src/a.go is held by")
	if path := p.sh("githarness hooks uninstall >/dev/null; git config core.hooksPath"); path != ".husky/_" {
		t.Errorf("core.hooksPath is %q", path)
	}
}

func TestHostsLefthook(t *testing.T) {
	p := guardedProject(t)
	p.write("lefthook.yml", "pre-commit:\n  commands:\n    mark:\n      run: echo ran >>../ran\n")
	p.sh("lefthook install && githarness hooks install")
	bothRun(p)
	p.sh("lefthook install --force && githarness claim other.txt") // which replaces the hook; the claim puts ours back
	bothRun(p)
}

func TestHostsLFS(t *testing.T) {
	for name, order := range map[string]string{
		"before": "git lfs install --local && githarness hooks install",
		"after":  "githarness hooks install && git lfs install --local --skip-repo",
	} {
		t.Run(name, func(t *testing.T) {
			p := guardedProject(t)
			p.sh(order + ` && git lfs track '*.bin' && echo large >a.bin && git add . && git commit -qm Large && git push -q`)
			if p.sh("find ../remote.git/lfs/objects -type f") == "" {
				t.Error("the large file was not uploaded")
			}
		})
	}
}

func TestHostsWorkflows(t *testing.T) {
	_, p := project(t, true)
	for _, source := range []string{"my-org/githarness@v1", "https://host.invalid/githarness.git#v1"} {
		p.sh("rm -rf .github && githarness init --ci github --source '" + source + "' && actionlint")
	}
	// actionlint checks an action through a workflow that uses it, and its steps
	// when they stand in one.
	action, err := os.ReadFile(filepath.Join("..", "..", "action.yml"))
	if err != nil {
		t.Fatal(err)
	}
	_, steps, _ := strings.Cut(string(action), "  steps:\n")
	p.write("action/action.yml", string(action))
	p.write(".github/workflows/local.yml", "on: push\njobs:\n  j:\n    runs-on: ubuntu-latest\n    steps:\n    - uses: ./action\n"+steps)
	p.run("actionlint")
}
