//go:build bench

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// slowLink makes each of a clone's connections wait half a second, and be counted.
func slowLink(root, p place) {
	for _, service := range []string{"receive", "upload"} {
		p.run("git", "config", "remote.origin."+service+"pack", fmt.Sprintf("echo %s >>%s; sleep 0.5; git-%[1]s-pack", service, root.path("connections")))
	}
}

func TestBenchBursts(t *testing.T) {
	for _, c := range []struct {
		kind   string
		n      int
		target float64
	}{{"clones", 16, 10}, {"clones", 48, 25}, {"worktrees", 16, 4}} {
		root, first := project(t, true)
		var fleet []place
		if slowLink(root, first); c.kind == "worktrees" {
			fleet = worktrees(first, c.n)
		} else {
			fleet = clones(root, c.n)
			together(fleet, func(_ int, p place) bool { slowLink(root, p); return true })
		}
		one := first.timed("githarness", "claim", "alone/").once()
		root.write("connections", "")
		took := together(fleet, func(i int, p place) time.Duration {
			return p.timed("githarness", "claim", fmt.Sprintf("own/%d/", i)).once()
		})
		made, _ := os.ReadFile(root.path("connections"))
		printRatio(fmt.Sprintf("the last of %d %s claiming at once", c.n, c.kind), c.target, slices.Max(took), one, "one claim",
			fmt.Sprintf("%d pushes, %d fetches", strings.Count(string(made), "receive"), strings.Count(string(made), "upload")))
		first.run("githarness", "fsck")
	}
}
