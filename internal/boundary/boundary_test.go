package boundary_test

import (
	"strings"
	"testing"

	"github.com/githarness/githarness/internal/boundary"
	"github.com/githarness/githarness/internal/policy"
)

func alias(name string) string {
	return map[string]string{"pf": "push --force-with-lease", "ship": "!git add . && git commit -n", "loop": "loop"}[name]
}

func check(t *testing.T, p policy.Boundary, cases map[boundary.Decision][]string) {
	t.Helper()
	for want, lines := range cases {
		for _, line := range lines {
			if got := boundary.Judge(line, boundary.Rules(p), alias); got.Decision != want {
				t.Errorf("%.80s: got %+v, want %s", line, got, want)
			}
		}
	}
}

func TestDefaults(t *testing.T) {
	check(t, policy.Boundary{}, map[boundary.Decision][]string{
		boundary.Deny: {
			"git -C . commit -nm x", "cd d && git push --no-verify", "git push -f", "git push -uf origin x", "git push origin +main", "git push --forc",
			"git push --force-with-lease=x:y", "git push --mirror", "git commit --no-verif -m x", "git commit -m x -n", "git merge --no-verify x",
			"ls | (true; git push -f)", "echo $(git push -f)", "if true; then git push -f; fi", "f() { git push -f; }; f", "cat <(git push -f)",
			`sh -c 'git push -f'`, `bash -lc "cd x; git commit -n"`, `eval git push -f`, "echo 'git push -f' | sh", "bash <<E\ngit push -f\nE", "sh <<< 'git push -f'",
			"env A=1 git push -f", "A=1 /usr/bin/git push -f", "sudo -u me timeout -k 5 10 nice -n 3 git push -f", "xargs -n1 git push -f", "command git push -f",
			`find . -exec git push -f {} \;`, "env -S 'git push -f'", "flock /tmp/l git push -f", `g\it pu"sh" '-f'`, "git push --{force,verbose}", "F=--force; git push $F", "$GIT push -f",
			"git -c core.hooksPath=/dev/null commit -m x", "HUSKY=0 git commit -m x", "export LEFTHOOK=0; git push", "env HUSKY=0 sh -c 'git commit'", "git config core.hooksPath x",
			"git --git-dir .git --no-pager push -f", "git pf", "git ship", "git -c alias.x='push -f' x", "git rebase -x 'git commit -n' main", "git harness hooks uninstall",
			"githarness hooks --agent a uninstall",
		},
		boundary.Ask: {
			"git push", "git status && git push -u origin HEAD", "git push -n", "git push -o -f", "git $SUB", "npm publish", "npx wrangler deploy", "kubectl -n prod apply -f x",
			"terraform -chdir=infra apply", "make deploy-prod", "githarness approve x", "githarness --agent dana approve x", "githarness claim a --take-over -m x",
			"githarness claim a -take-over", "githarness override --branch x", "git push (", "githarness task --agent a accept t --allow x",
		},
		boundary.Allow: {
			`git commit -m 'never use --no-verify'`, `git commit -m --no-verify`, `git commit -mn`, `git commit -uno -m x`, "git commit -m x -- -n", "git log -n 3 push",
			"githarness claim a -m 'git push --force'", "githarness note approve", "cd x && git status 2>&1", "git commit -F - <<E\ngit push -f\nE",
		},
		boundary.Defer: {
			"git log >&x", "git fetch -f origin a:b", "git fetch origin +a:b", "githarness validate",
			"ls", "echo git push -f", "grep -r 'git push --force' .", "git stash push", "git status > out", "git status; rm x", "A=1 git status", "git diff --output=x",
			"git -c core.pager=x log", "./githarness status", "git commit -m \"$(cat msg)\"", "git config core.hooksPath", "git loop", "npm run test publish", "", "((((",
			strings.Repeat("(", 100000), "echo " + strings.Repeat("{a,b}", 40),
		},
	})
}

func TestThePolicyComesFirst(t *testing.T) {
	check(t, policy.Boundary{Allow: []string{"git push", "make test"}, Ask: []string{"git push origin main", "rm -rf"}, Deny: []string{"git commit", "./scripts/drop-*"}}, map[boundary.Decision][]string{
		boundary.Allow: {"git push origin x", "make test"},
		boundary.Ask:   {"git push -u origin main", "rm -f -r x"},
		boundary.Deny:  {"git push -f origin main", "git commit -m x", "scripts/drop-db"},
		boundary.Defer: {"rm -f x", "make -C test other"},
	})
}

// Whatever comes after it, a force-push on a line of its own is never let through.
func FuzzJudge(f *testing.F) {
	f.Add("sh -c 'git -c alias.x=y x' | env -S ${a:-b} <<E\nE")
	rules := boundary.Rules(policy.Boundary{})
	f.Fuzz(func(t *testing.T, line string) {
		if got := boundary.Judge("git push --force\n"+line, rules, alias); got.Decision != boundary.Deny && got.Decision != boundary.Ask {
			t.Fatalf("%+v", got)
		}
	})
}
