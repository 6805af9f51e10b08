package claims

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
)

// Release asks to give up a claim, or the part of it that Paths and Resources
// name exactly.
type Release struct {
	By        Actor
	Task      string
	Paths     []string
	Resources []string
	Why       string
	Commit    gitstate.ID // where the work stands
	Branch    string      // recorded if the claim has no work branch yet
	// Unmerged describes the changes that are not on the default branch, if any.
	Unmerged *Changes
	// WhenMerged keeps the claim until those changes land, for MaxLease at most.
	WhenMerged bool
}

type releaseData struct {
	actorData
	Resources  []string    `json:"resources,omitempty"`
	Commit     gitstate.ID `json:"commit,omitempty"`
	Branch     string      `json:"branch,omitempty"`
	Unmerged   *Changes    `json:"unmerged,omitempty"`
	WhenMerged bool        `json:"when_merged,omitempty"`
}

// Event returns the request in the form that a log takes.
func (r Release) Event() gitstate.Event {
	e := r.By.Event(KindRelease, r.Task)
	e.Paths, e.Text = r.Paths, r.Why
	return gitstate.WithData(e, releaseData{
		actorData: actorData{Named: r.By.Named}, Resources: r.Resources, Commit: r.Commit, Branch: r.Branch,
		Unmerged: r.Unmerged, WhenMerged: r.WhenMerged && r.Unmerged != nil,
	})
}

// ChangesIn returns the unmerged changes that an event records, or nil.
func ChangesIn(e gitstate.Event) *Changes {
	if e.Kind != KindRelease {
		return nil
	}
	data, _ := gitstate.DataOf[releaseData](e)
	return data.Unmerged
}

// planRelease spells out what a whole release gives up, so that the log says it.
func planRelease(s *gitstate.State, e gitstate.Event) ([]gitstate.Event, error) {
	data, err := gitstate.DataOf[releaseData](e)
	c, heldErr := Held(s, e.Task, data.actor(e), e.Time)
	if err = cmp.Or(err, heldErr); err != nil {
		return nil, err
	}
	if len(e.Paths)+len(data.Resources) == 0 {
		e.Paths, data.Resources = c.Paths, c.Resources
	}
	return []gitstate.Event{gitstate.WithData(e, data)}, nil
}

func applyRelease(s *gitstate.State, e gitstate.Event) error {
	data, err := gitstate.DataOf[releaseData](e)
	held, heldErr := Held(s, e.Task, data.actor(e), e.Time)
	if err = cmp.Or(err, heldErr); err != nil {
		return err
	}
	c := *held
	if extra := union(c.Holdings(), holdings(e.Paths, data.Resources))[len(c.Holdings()):]; len(extra) > 0 {
		return fault.Refused.New("not_held", "task %s does not hold %s", c.Task, plain.List(extra, 3)).
			With(c.Line(e.Time, c.Holdings()...)).Next("release what it holds")
	}
	c.Branch = cmp.Or(c.Branch, data.Branch)
	end := endOf(&c, e, ReleasedByHolder)
	end.Paths, end.Resources = e.Paths, data.Resources
	return release(s, c, end, data)
}

func release(s *gitstate.State, c Claim, end End, data releaseData) error {
	if data.Unmerged != nil {
		if !data.Commit.Valid() || data.Unmerged.Base != "" && !data.Unmerged.Base.Valid() {
			return fmt.Errorf("release %s: its unmerged work names no commit", c.Task)
		}
		work := Work{Task: c.Task, Agent: c.Agent, Branch: c.Branch, Paths: end.Paths, At: end.At, Commit: data.Commit, Changes: data.Unmerged}
		if err := recordWork(s, work); err != nil {
			return err
		}
	}
	if data.WhenMerged {
		c.UntilMerged, c.Expires = true, end.At.Add(MaxLease)
		return put(s, c)
	}
	return finish(s, &c, end)
}

// Close ends the whole of a claim as its holder would, for rules that build on
// claims. If there are unmerged changes at commit, it ends when they land.
func Close(s *gitstate.State, c *Claim, e gitstate.Event, commit gitstate.ID, unmerged *Changes) error {
	return release(s, *c, endOf(c, e, ReleasedByHolder), releaseData{Commit: commit, Unmerged: unmerged, WhenMerged: unmerged != nil})
}

func describeRelease(e gitstate.Event) string {
	data, _ := gitstate.DataOf[releaseData](e)
	text := fmt.Sprintf("%s releases %s of %s", e.Agent, cmp.Or(plain.List(holdings(e.Paths, data.Resources), 3), "all"), e.Task)
	if data.Commit != "" {
		text += " at " + data.Commit.Short()
	}
	if data.WhenMerged {
		text += ", once it merges"
	}
	return text
}

// without returns the items of a that are not in b, without changing a.
func without(a, b []string) []string {
	drop := map[string]bool{}
	for _, item := range b {
		drop[item] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(item string) bool { return drop[item] })
}
