package claims

import (
	"cmp"
	"fmt"
	"time"

	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
)

// Renewal asks for a claim's lease to start again. A claim that has expired can
// still be renewed as long as nobody has ended it.
type Renewal struct {
	By     Actor
	Task   string
	Lease  time.Duration // zero keeps the claim's own
	Branch string        // recorded if the claim has no work branch yet
}

type renewData struct {
	actorData
	LeaseSeconds int64  `json:"lease_seconds,omitempty"`
	Branch       string `json:"branch,omitempty"`
}

// Event returns the request in the form that a log takes.
func (r Renewal) Event() gitstate.Event {
	return gitstate.WithData(r.By.Event(KindRenew, r.Task),
		renewData{actorData: actorData{Named: r.By.Named}, LeaseSeconds: seconds(r.Lease), Branch: r.Branch})
}

// Held returns the task's claim if the actor may act for it, and otherwise a
// refusal that says what became of it.
func Held(s *gitstate.State, task string, by Actor, now time.Time) (*Claim, error) {
	c, err := Get(s, task)
	switch {
	case err != nil:
		return nil, err
	case c == nil:
		return nil, noClaim(s, task, by, now)
	case !by.Holds(c):
		return nil, heldElsewhere(c, by, now)
	}
	return c, nil
}

func planRenew(s *gitstate.State, e gitstate.Event) ([]gitstate.Event, error) {
	data, err := gitstate.DataOf[renewData](e)
	c, heldErr := Held(s, e.Task, data.actor(e), e.Time)
	if err = cmp.Or(err, heldErr); err != nil {
		return nil, err
	}
	data.LeaseSeconds = cmp.Or(data.LeaseSeconds, c.LeaseSeconds)
	return []gitstate.Event{gitstate.WithData(e, data)}, nil
}

func applyRenew(s *gitstate.State, e gitstate.Event) error {
	data, err := gitstate.DataOf[renewData](e)
	c, heldErr := Held(s, e.Task, data.actor(e), e.Time)
	if err = cmp.Or(err, heldErr, checkLease(data.LeaseSeconds)); err != nil {
		return err
	}
	renewed := *c
	renewed.Holder = e.Holder
	renewed.LeaseSeconds, renewed.Branch, renewed.UntilMerged = data.LeaseSeconds, cmp.Or(c.Branch, data.Branch), false
	renewed.Expires = e.Time.Add(renewed.Lease())
	return put(s, renewed)
}

func describeRenew(e gitstate.Event) string {
	data, _ := gitstate.DataOf[renewData](e)
	return fmt.Sprintf("%s renews %s for %s", e.Agent, e.Task, plain.Span(time.Duration(data.LeaseSeconds)*time.Second))
}

func applyExpire(s *gitstate.State, e gitstate.Event) error {
	c, err := Get(s, e.Task)
	if _, dataErr := gitstate.DataOf[struct{}](e); err != nil || dataErr != nil {
		return cmp.Or(err, dataErr)
	}
	if c == nil || c.Blocks(e.Time) {
		return fault.Refused.New(CodeHeld, "task %s has no claim that has run out", e.Task).Next("run githarness status")
	}
	return expire(s, c, e)
}

func expire(s *gitstate.State, c *Claim, e gitstate.Event) error {
	end := endOf(c, e, Expired)
	end.At = c.FreeAt()
	return finish(s, c, end)
}
