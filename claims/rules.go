package claims

import (
	"fmt"

	"github.com/githarness/githarness/claims/pattern"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/plain"
)

// The kinds of event.
const (
	KindClaim    = "claim"    // makes a claim, or adds to one
	KindTakeover = "takeover" // a claim that displaces live ones, with a reason
	KindResume   = "resume"   // moves a claim to another worktree
	KindRenew    = "renew"
	KindRelease  = "release"
	KindExpire   = "expire" // ends a claim whose lease and grace are over
	KindLanded   = "landed" // closes unmerged work, and a claim that waited for it
	KindRevoke   = "revoke" // tells of a claim that a repair could not keep
)

// Admission lets a policy refuse the paths of an event, by an actor.
type Admission func(s *gitstate.State, e gitstate.Event, by Actor, paths []pattern.Pattern) error

// Kinds returns the rules for claims. admit may be nil.
func Kinds(admit Admission) map[string]gitstate.Kind {
	grant := gitstate.Kind{
		Plan:     planGrant,
		Apply:    func(s *gitstate.State, e gitstate.Event) error { return applyGrant(s, e, admit) },
		Describe: describeGrant,
		Revoke:   revocation,
	}
	return map[string]gitstate.Kind{
		KindClaim:    grant,
		KindTakeover: grant,
		KindResume:   grant,
		KindRenew:    {Plan: planRenew, Apply: applyRenew, Describe: describeRenew},
		KindRelease:  {Plan: planRelease, Apply: applyRelease, Describe: describeRelease},
		KindExpire: {Apply: applyExpire, Describe: func(e gitstate.Event) string {
			return fmt.Sprintf("%s ran out; %s ended its claim on %s", e.Task, e.Agent, plain.List(e.Paths, 3))
		}},
		KindLanded: {Plan: planLanded, Apply: applyLanded, Describe: func(e gitstate.Event) string {
			return "the work of " + e.Task + " is on the default branch"
		}},
		KindRevoke: {Apply: applyRevoke, Describe: func(e gitstate.Event) string {
			return fmt.Sprintf("a repair could not keep the claim of %s on %s", e.Task, plain.List(e.Paths, 3))
		}},
	}
}

// Audit fails if two claims overlap, and returns the claims' branches.
func Audit(s *gitstate.State) (branches []string, err error) {
	all, err := All(s)
	if err != nil {
		return nil, err
	}
	var held pattern.Set
	resources := map[string]string{}
	for i, c := range all {
		branches = append(branches, c.BranchName())
		for _, name := range c.Resources {
			if other := resources[pattern.FoldPath(name)]; other != "" && other != c.Task {
				return nil, fmt.Errorf("%s and %s both hold resource %s", other, c.Task, name)
			}
			resources[pattern.FoldPath(name)] = c.Task
		}
		for _, p := range c.Patterns() {
			held.Add(p, i)
		}
	}
	for i, c := range all {
		for _, p := range c.Patterns() {
			held.Overlapping(p, func(other int, example string) {
				if other != i {
					err = fmt.Errorf("%s and %s both hold %s", c.Task, all[other].Task, example)
				}
			})
		}
	}
	return branches, err
}
