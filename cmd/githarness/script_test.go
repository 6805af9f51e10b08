package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

var update = flag.Bool("update", false, "rewrite the generated docs")

// clockVariable shifts the clock of the githarness that scripts run. The real
// binary has no such thing.
const clockVariable = "TEST_CLOCK_OFFSET"

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"githarness": func() {
		offset, _ := time.ParseDuration(os.Getenv(clockVariable))
		os.Exit(start(func() time.Time { return time.Now().Add(offset) }))
	}})
}

// TestScripts runs testdata/script with real git. Beyond testscript's own, the
// commands are:
//
//	team A B...      a bare remote.git, and a clone for each agent; the first runs init
//	join A [FLAGS]   another clone
//	guard A B...     install the hooks in those clones
//	pr BRANCH        in a new depth-1 checkout, set up a GitHub pull request's job
//	exits N CMD...   run a command that must exit with N
//	clock +3h        move the clocks of githarness and git
//	edit FILE...     add a line to each file, creating it if need be
//	commit FILE...   edit, then commit
//	capture VAR CMD  put a command's output in a variable
//	agent RUNNER SESSION EVENT [TOOL KEY VALUE]   call that runner's hook
func TestScripts(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join(root, "testdata", "script"),
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, ".home")
			env.Setenv("HOME", home)
			env.Setenv("PROJECT", root)
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv("GIT_EDITOR", "true")
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			return cmp.Or(os.Mkdir(home, 0o777), os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitconfig), 0o666))
		},
		Condition: condition,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"guard": guardClones, "pr": pullRequest, "team": team, "join": join, "exits": exits, "clock": clock, "edit": edit, "commit": commit, "capture": captureOutput,
			"agent": agentHook,
		},
	})
}

const gitconfig = `[user]
	name = Dev
	email = dev@example.com
[init]
	defaultBranch = main
[pull]
	rebase = false
[gc]
	auto = 0
[maintenance]
	auto = false
[advice]
	detachedHead = false
`

// condition answers [git:2.45], which holds from that version on.
func condition(name string) (bool, error) {
	var wantMinor, minor int
	if _, err := fmt.Sscanf(name, "git:2.%d", &wantMinor); err != nil {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	out, err := exec.Command("git", "version").Output()
	if err == nil {
		_, err = fmt.Sscanf(string(out), "git version 2.%d", &minor)
	}
	return minor >= wantMinor, err
}

func shell(ts *testscript.TestScript, script string, args ...string) {
	ts.Check(ts.Exec("sh", append([]string{"-ec", script, "sh"}, args...)...))
}

// team publishes $WORK/seed, if the script has one, with a few files of its own.
func team(ts *testscript.TestScript, _ bool, agents []string) {
	shell(ts, `cd "$WORK"
		git init -q --bare $INIT_FLAGS remote.git
		mkdir -p seed/src/api seed/docs
		cd seed
		for f in README.md src/a.go src/b.go src/api/x.go docs/guide.md; do [ -e $f ] || seq 20 | sed "s|^|$f |" > $f; done
		git init -q $INIT_FLAGS && git add . && git commit -qm 'Start' && git push -q ../remote.git main`)
	join(ts, false, agents[:1])
	shell(ts, `cd "$WORK/$1" && githarness init --no-hooks && git add . && { git diff --cached --quiet || git commit -qm 'Add the policy'; } && git push -q`, agents[0])
	for _, agent := range agents[1:] {
		join(ts, false, []string{agent})
	}
}

func join(ts *testscript.TestScript, _ bool, args []string) {
	shell(ts, `cd "$WORK"; name=$1; shift
		git clone -q "$@" "file://$WORK/remote.git" "$name" && cd "$name" && githarness whoami --set "agent-$name"`, args...)
}

func guardClones(ts *testscript.TestScript, _ bool, names []string) {
	shell(ts, `for name; do cd "$WORK/$name" && githarness hooks install; done`, names...)
}

func pullRequest(ts *testscript.TestScript, _ bool, args []string) {
	shell(ts, `cd "$WORK" && sh "$PROJECT/testdata/checkout.sh" "$@"`, args...)
	ts.Check(ts.Chdir(ts.Getenv("WORK") + "/job"))
	ts.Setenv("GITHUB_ACTIONS", "true")
	ts.Setenv("GITHUB_EVENT_NAME", "pull_request")
	ts.Setenv("GITHUB_EVENT_PATH", ts.MkAbs("../event.json"))
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit code %d, want %s", got, args[0])
	}
}

func clock(ts *testscript.TestScript, _ bool, args []string) {
	step, err := time.ParseDuration(args[0])
	ts.Check(err)
	offset, _ := time.ParseDuration(ts.Getenv(clockVariable))
	ts.Setenv(clockVariable, (offset + step).String())
	date := time.Now().Add(offset + step).Format(time.RFC3339)
	ts.Setenv("GIT_AUTHOR_DATE", date)
	ts.Setenv("GIT_COMMITTER_DATE", date)
}

func edit(ts *testscript.TestScript, _ bool, files []string) {
	for _, name := range files {
		path := ts.MkAbs(name)
		old, _ := os.ReadFile(path)
		ts.Check(os.MkdirAll(filepath.Dir(path), 0o777))
		ts.Check(os.WriteFile(path, fmt.Appendf(old, "edit %d\n", time.Now().UnixNano()), 0o666))
	}
}

// commit takes git's flags among the files. With ! the commit must be refused,
// and the edit is then undone.
func commit(ts *testscript.TestScript, refused bool, args []string) {
	var files, flags []string
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			flags = append(flags, arg)
		} else {
			files = append(files, arg)
		}
	}
	edit(ts, false, files)
	ts.Check(ts.Exec("git", append([]string{"add", "--"}, files...)...))
	script := `git commit -qm "Change $0" "$@"`
	if refused {
		script = `if ` + script + `; then echo 'the commit was allowed' >&2; exit 1; fi; git reset -q --hard`
	}
	ts.Check(ts.Exec("sh", append([]string{"-ec", script, files[0]}, flags...)...))
}

func captureOutput(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(ts.Exec(args[1], args[2:]...))
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

func agentHook(ts *testscript.TestScript, _ bool, args []string) {
	tool := slices.Concat(args[3:], make([]string, 3))
	payload := fmt.Sprintf(`{"session_id": %q, "hook_event_name": %q, "cwd": %q, "tool_name": %q, "tool_input": {%q: %q}}`,
		args[1], args[2], ts.MkAbs("."), tool[0], tool[1], strings.ReplaceAll(tool[2], `\n`, "\n"))
	shell(ts, `printf %s "$1" | githarness hook "$2"`, payload, args[0])
}
