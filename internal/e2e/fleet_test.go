//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

const fleetSize = 16

// TestFleet races 16 holders. `make test-fleet` runs it at full length.
func TestFleet(t *testing.T) {
	for name, build := range map[string]func(t *testing.T) []place{
		"clones": func(t *testing.T) []place {
			root, _ := project(t, true)
			return clones(root, fleetSize)
		},
		"worktrees": func(t *testing.T) []place {
			_, first := project(t, true)
			return worktrees(first, fleetSize)
		},
		"worktrees without a remote": func(t *testing.T) []place {
			_, first := project(t, false)
			return worktrees(first, fleetSize)
		},
	} {
		t.Run(name, func(t *testing.T) {
			fleet := build(t)
			for round := range size("ROUNDS", 2) {
				raceForOverlap(t, fleet, round)
			}
			for i, o := range together(fleet, func(i int, p place) outcome { return p.try("githarness", "claim", fmt.Sprintf("own/%d/", i)) }) {
				if o.code != 0 {
					t.Errorf("disjoint claim %d: %+v", i, o)
				}
			}
			writeNotes(t, fleet, size("NOTES", 2))
			fleet[0].run("githarness", "fsck")
		})
	}
}

func raceForOverlap(t *testing.T, fleet []place, round int) {
	t.Helper()
	shapes := []string{"r%d/", "r%d/api/x.go", "r%d/**/*.go", "R%d/*/X.*"}
	winners := 0
	for i, o := range together(fleet, func(i int, p place) outcome {
		return p.try("githarness", "claim", fmt.Sprintf(shapes[i%len(shapes)], round), "--task", fmt.Sprintf("task-%d-%d", round, i))
	}) {
		if o.code == 0 {
			winners++
		} else if o.code != 1 || !strings.Contains(o.stderr, "is held by") {
			t.Errorf("round %d, holder %d: %+v", round, i, o)
		}
	}
	if winners != 1 {
		t.Fatalf("round %d had %d winners", round, winners)
	}
}

func writeNotes(t *testing.T, fleet []place, each int) {
	t.Helper()
	together(fleet, func(i int, p place) bool {
		for j := range each {
			if o := p.try("githarness", "note", fmt.Sprintf("note %d/%d.", i, j)); o.code != 0 || !strings.HasPrefix(o.stdout, "noted") {
				t.Errorf("note %d/%d: %+v", i, j, o)
			}
		}
		return true
	})
	// The history as git has it, since githarness log would hide a duplicate.
	fleet[0].run("githarness", "sync")
	subjects := fleet[0].run("git", "log", "--format=%s", "refs/githarness/verified")
	for i := range fleet {
		for j := range each {
			if n := strings.Count(subjects, fmt.Sprintf("note %d/%d.", i, j)); n != 1 {
				t.Errorf("note %d/%d is in the log %d times", i, j, n)
			}
		}
	}
}

// On a slow link, clones publish each other's requests. Some of these overlap, so
// their requests must be withdrawn.
func TestFleetBurst(t *testing.T) {
	for _, host := range []string{"githarness hooks install --server", "git config receive.denyDeletes true; githarness hooks install --server", "git config receive.advertiseAtomic false"} {
		t.Run(host, func(t *testing.T) {
			root, _ := project(t, true)
			root.at("remote.git").sh(host)
			fleet, winners := clones(root, 10), 0
			for i, o := range together(fleet, func(i int, p place) outcome {
				p.try("git", "config", "remote.origin.receivepack", "sleep 0.1; git-receive-pack")
				p.try("git", "config", "user.email", fmt.Sprintf("task-%d@example.com", i))
				return p.try("githarness", "claim", fmt.Sprintf("own/%d/", i/2), "--task", fmt.Sprint("task-", i))
			}) {
				if o.code == 0 {
					winners++
				} else if o.code != 1 {
					t.Errorf("claim %d: %+v", i, o)
				}
			}
			if log := root.run("git", "-C", "remote.git", "log", "--format=%s", "githarness/log"); winners != 5 || strings.Count(log, "claim:") != 5 {
				t.Errorf("%d winners:\n%s", winners, log)
			}
			for line := range strings.Lines(root.sh("git -C remote.git log --format='%ae %s' githarness/log | grep claim:")) {
				if task, _, _ := strings.Cut(line, "@"); !strings.HasSuffix(strings.TrimSpace(line), " "+task) {
					t.Errorf("the wrong author: %s", line)
				}
			}
			if left := root.run("git", "ls-remote", "remote.git", "*request--*"); left != "" && !strings.Contains(host, "denyDeletes") {
				t.Errorf("requests were left:\n%s", left)
			}
			fleet[0].run("githarness", "fsck")
		})
	}
}
