//go:build torture

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/githarness/githarness/gitstate"
)

const (
	tortureClones, tortureWorktrees = 6, 3
	roundOps                        = 450
)

// round is one repository and the workers that share it.
type round struct {
	t       *testing.T
	seed    uint64
	workers []place
	// binaries has each worker's githarness.
	binaries []string
	// server runs git in the remote's own repository, at serverDir.
	server    func(args ...string)
	serverDir string
	began     time.Time
}

func (r *round) choose(random *rand.Rand, name string, mine *[]string) *operation {
	paths := slices.Sorted(maps.Keys(targets()))
	op := &operation{name: name}
	switch n := random.IntN(100); {
	case n < 35 && len(*mine) > 0:
		op.kind, op.name, *mine = "release", (*mine)[0], (*mine)[1:]
	case n < 42 && len(*mine) > 0:
		op.kind, op.name = "renew", (*mine)[0]
	case n < 65:
		op.kind, op.path, op.short = "claim", paths[random.IntN(len(paths))], random.IntN(6) == 0
	case n < 72:
		op.kind, op.path = "takeover", paths[random.IntN(len(paths))]
	default:
		op.kind = []string{"status", "status", "note", "note", "decide"}[random.IntN(5)]
	}
	if random.IntN(5) == 0 {
		op.fault = faults()[random.IntN(len(faults()))]
	}
	return op
}

func (op *operation) args() []string {
	switch op.kind {
	case "claim":
		return []string{"claim", op.path, "--task", op.name, "--for", map[bool]string{true: "1s", false: "2h"}[op.short]}
	case "takeover":
		return []string{"claim", op.path, "--task", op.name, "--take-over", "-m", "mine now"}
	case "decide":
		return []string{"decide", op.name, "--why", "because"}
	case "status":
		return []string{"status"}
	}
	return []string{op.kind, op.name}
}

func (r *round) perform(worker int, op *operation, killAfter time.Duration) porcupine.Operation {
	p, args := r.workers[worker], append([]string{r.binaries[worker], "--json"}, op.args()...)
	p.env = append(slices.Clone(p.env), "FAULT="+op.fault, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=http.extraHeader", "GIT_CONFIG_VALUE_0=X-Fault: "+op.fault)
	switch op.fault {
	case "hang", "late":
		p.env = append(p.env, "GITHARNESS_TIMEOUT=1s")
	case "full-disk": // no file may grow
		args = append([]string{"sh", "-c", `trap '' XFSZ; ulimit -S -f 0; exec "$@"`, "sh"}, args...)
	case "stale-lock":
		p.try("sh", "-c", `set -C; : >"$(git rev-parse --git-common-dir)/refs/githarness/`+[]string{"verified", "incoming"}[killAfter%2]+`.lock"`)
	}
	var out bytes.Buffer
	cmd, call := p.command(args...), time.Since(r.began)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &out, time.Second
	if err := cmd.Start(); err != nil {
		r.t.Error(err)
		return porcupine.Operation{Input: op}
	}
	if op.fault == "kill" {
		defer time.AfterFunc(killAfter, func() { _ = cmd.Process.Kill() }).Stop()
	}
	defer time.AfterFunc(3*time.Minute, func() { r.t.Errorf("it hangs: %+v", op); _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	var answer struct {
		Error  struct{ Code string }
		Claims []struct{ Task string }
		Queued json.RawMessage
	}
	_ = json.Unmarshal(out.Bytes(), &answer)
	code := cmd.ProcessState.ExitCode()
	op.said, op.queued = out.String(), string(answer.Queued) == "true"
	op.yes, op.no, op.doubt = code == 0, code == 1, code < 0 || answer.Error.Code == gitstate.CodeUnknown
	if op.path != "" && answer.Error.Code == "lost" { // granted, and taken over before it could say so
		op.yes, op.no = true, false
	}
	for _, c := range answer.Claims {
		op.listed = append(op.listed, c.Task)
	}
	if code == 4 || strings.Contains(op.said, "goroutine ") {
		r.t.Logf("%s %s under %q: %s", op.kind, op.name, op.fault, op.said)
		op.fault = "reported damage"
	}
	return porcupine.Operation{ClientId: worker, Input: op, Call: int64(call), Return: int64(time.Since(r.began))}
}

// play runs the workers while both sides collect garbage.
func (r *round) play() []porcupine.Operation {
	done, swept := make(chan bool), make(chan bool)
	go func() {
		defer close(swept)
		for i := 0; ; i++ {
			select {
			case <-done:
				return
			case <-time.After(700 * time.Millisecond):
			}
			chore := [][]string{{"pack-refs", "--all"}, {"gc", "-q"}}[i/len(r.workers)%2]
			clearLocks(r.serverDir, 5*time.Second)
			r.server(chore...)
			r.workers[i%len(r.workers)].try(append([]string{"git"}, chore...)...)
		}
	}()
	r.began = time.Now()
	history := slices.Concat(together(r.workers, func(w int, _ place) (ops []porcupine.Operation) {
		random := rand.New(rand.NewPCG(r.seed, uint64(w)))
		var mine []string
		for i := range roundOps / len(r.workers) {
			op := r.choose(random, fmt.Sprintf("op-%d-%d", w, i), &mine)
			if ops = append(ops, r.perform(w, op, time.Duration(random.ExpFloat64()*float64(80*time.Millisecond)))); op.path != "" && !op.short && (op.yes || op.doubt) {
				mine = append(mine, op.name)
			}
		}
		return ops
	})...)
	close(done)
	<-swept
	time.Sleep(3 * time.Second) // for late pushes
	clearLocks(r.serverDir, 0)
	return history
}

// published counts the events on the remote by kind and name, as plain git shows them.
func (r *round) published() map[string]int {
	counts := map[string]int{}
	r.workers[0].run("git", "fetch", "-q", "origin", "+githarness/log:refs/checked")
	for line := range strings.Lines(r.workers[0].run("git", "log", "--format=%(trailers:key=Githarness-Event,valueonly)", "refs/checked")) {
		var e gitstate.Event
		if json.Unmarshal([]byte(line), &e) != nil {
			continue
		}
		if counts[e.ID]++; counts[e.ID] > 1 {
			r.t.Errorf("in the log twice: %s", line)
		}
		if e.Kind == "note" || e.Kind == "decide" {
			e.Task = line[strings.LastIndex(line, `"op-`)+1:]
			if e.Task, _, _ = strings.Cut(e.Task, `"`); strings.HasPrefix(e.Text, "op-") {
				e.Task = e.Text
			}
		}
		counts[strings.Replace(e.Kind, "takeover", "claim", 1)+" "+e.Task]++
	}
	return counts
}

// settle checks each answer against the log, and returns the operations that took
// effect or gave a definite answer. One in doubt may take effect at any later time.
func (r *round) settle(history []porcupine.Operation) (kept []porcupine.Operation) {
	counts := r.published()
	for _, h := range history {
		op := h.Input.(*operation)
		n := counts[strings.Replace(op.kind, "takeover", "claim", 1)+" "+op.name]
		switch {
		case op.fault == "reported damage":
			r.t.Errorf("%+v", op)
		case op.kind == "status" || op.kind == "renew":
		case n > 1, op.yes && n == 0, !op.yes && !op.doubt && n > 0:
			r.t.Errorf("in the log %d times: %+v", n, op)
		case op.doubt && n == 1:
			op.yes, h.Return = true, int64(time.Since(r.began))
		}
		if op.yes || op.no {
			kept = append(kept, h)
		}
	}
	return kept
}

func (r *round) run(tally map[string]int) {
	const userState = "git status --porcelain; git rev-parse HEAD; git ls-files -s; git stash list; git tag; cat mine"
	before := together(r.workers, func(_ int, p place) string {
		return p.sh("echo work >mine && git add mine && echo more >>mine; " + userState)
	})
	history := r.play()
	for _, p := range slices.Concat(r.workers, r.workers[:1]) {
		p.run("githarness", "sync")
	}
	for _, h := range history {
		op := h.Input.(*operation)
		tally["operations"]++
		for name, is := range map[string]bool{"faults": op.fault != "", "yes": op.yes, "no": op.no, "in doubt": op.doubt, "queued": op.queued} {
			if is {
				tally[name]++
			}
		}
	}
	if result := porcupine.CheckOperationsTimeout(claimModel(), r.settle(history), time.Minute); result != porcupine.Ok {
		for _, h := range history {
			r.t.Logf("%d..%d %+v", h.Call/1e6, h.Return/1e6, h.Input)
		}
		r.t.Errorf("seed %d: linearizability: %s", r.seed, result)
	}
	first := r.workers[0]
	counts := r.published()
	first.run("git", "push", "-qf", "--no-verify", "origin", []string{"refs/checked~20", ""}[r.seed%2]+":refs/heads/githarness/log")
	first.expect(4, "githarness", "claim", "c/")
	first.run("githarness", "fsck", "--repair")
	repaired := r.published()
	for name, n := range counts {
		if repaired[name] != n {
			r.t.Errorf("the repair lost %s", name)
		}
	}
	r.server("fsck", "--no-dangling")
	for i, p := range r.workers {
		if p.sh("githarness fsck && git fsck --no-dangling"); p.sh(userState) != before[i] {
			r.t.Errorf("the user's state changed in %s", p.dir)
		}
	}
}

func newRound(t *testing.T, seed int, skewed string, clones []place) *round {
	r := &round{t: t, seed: uint64(seed), workers: append(clones, worktrees(clones[1], tortureWorktrees)...)}
	r.binaries = slices.Repeat([]string{"githarness"}, len(r.workers))
	for i, offset := range map[int]string{2: "40s", 3: "-40s", 7: "10s"} {
		r.binaries[i], r.workers[i].env = skewed, []string{"TEST_CLOCK_OFFSET=" + offset}
	}
	return r
}

func TestTorture(t *testing.T) {
	// Only the script tests' build of the program has a clock that can be shifted.
	skewed := filepath.Join(t.TempDir(), "githarness")
	place{t: t, dir: "../../cmd/githarness"}.run("go", "test", "-c", "-o", skewed)
	rounds, tally := max(2, (size("OPS", 1)+roundOps-1)/roundOps), map[string]int{}
	for i := range rounds {
		seed := size("SEED", 1)*1000 + i
		t.Run(fmt.Sprint(seed, []string{"-bare", "-gitea"}[min(i%12, 2)%2]), func(t *testing.T) {
			if !strings.HasSuffix(t.Name(), "gitea") {
				root, _ := project(t, true)
				fleet, remote := clones(root, tortureClones), root.at("remote.git")
				faultyBare(remote, fleet)
				r := newRound(t, seed, skewed, fleet)
				r.serverDir, r.server = remote.dir, func(args ...string) {
					if o := remote.try(append([]string{"git"}, args...)...); o.code != 0 && args[0] == "fsck" {
						t.Error(o)
					}
				}
				r.run(tally)
				return
			}
			g, root := startGitea(t, "dev"), place{t: t, dir: t.TempDir()}
			g.url = faultyProxy(t, g.url)
			url := g.host(root, "dev", "lease = \"2h\"\n")
			var fleet []place
			for i := range tortureClones {
				fleet = append(fleet, g.clone(root, url, "dev", fmt.Sprint("clone-", i)))
			}
			r := newRound(t, seed, skewed, fleet)
			r.serverDir, r.server = g.path(g.repository("dev")), func(args ...string) {
				g.as(g.repository("dev"), append([]string{"sh", "-c", `git "$@" || [ "$1" != fsck ]`, "sh"}, args...)...)
			}
			r.run(tally)
		})
	}
	t.Log(tally)
}

// The checker must catch a program that is broken on purpose.
func TestTortureCatchesDoubleGrants(t *testing.T) {
	type change struct{ file, from, to string }
	for name, changes := range map[string][]change{
		"no lease": {{"gitstate/push.go", `"--force-with-lease="+u.ref+":"+string(u.from)`, `"--force"`}},
		"no second look": {
			{"gitstate/publish.go", "if p.losses++;", "Lost = true\nif p.losses++;"},
			{"gitstate/rules.go", "const Format = 1", "const Format = 1\nvar Lost bool"},
			{"claims/conflict.go", "([]Conflict, error) {", "([]Conflict, error) {\nif gitstate.Lost { return nil, nil }"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			root, _ := project(t, true)
			overlay := map[string]string{}
			for i, c := range changes {
				path, _ := filepath.Abs("../../" + c.file)
				source, _ := os.ReadFile(path)
				contains(t, string(source), c.from)
				overlay[path] = root.path(fmt.Sprint(i, ".go"))
				root.write(fmt.Sprint(i, ".go"), strings.Replace(string(source), c.from, c.to, 1))
			}
			encoded, _ := json.Marshal(struct{ Replace map[string]string }{overlay})
			root.write("overlay.json", string(encoded))
			place{t: t, dir: "../../cmd/githarness"}.run("go", "build", "-overlay", root.path("overlay.json"), "-o", root.path("broken"))
			for binary, want := range map[string]porcupine.CheckResult{"githarness": porcupine.Ok, root.path("broken"): porcupine.Illegal} {
				root, _ := project(t, true)
				r := &round{t: t, workers: clones(root, 4), binaries: slices.Repeat([]string{binary}, 4), began: time.Now()}
				var grants []porcupine.Operation
				for w := range r.workers { // all but the first start from an old view
					op := &operation{kind: "claim", name: fmt.Sprint("op-", w), path: []string{"a/", "a/x.go"}[w%2]}
					if h := r.perform(w, op, 0); op.yes {
						grants = append(grants, h)
					}
				}
				if got := porcupine.CheckOperationsTimeout(claimModel(), grants, time.Minute); got != want {
					t.Errorf("%s made %d grants, and the checker said %s", binary, len(grants), got)
				}
			}
		})
	}
}
