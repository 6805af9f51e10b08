package claiming

import (
	"cmp"
	"fmt"
	"time"

	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/tasks"
)

// Waiting is something that only a person can move on, with githarness approve.
type Waiting struct {
	ID    string    `json:"id"`
	Kind  string    `json:"kind"`
	Agent string    `json:"agent"`
	Since time.Time `json:"since"`
	Text  string    `json:"text"`
}

// WaitingIn lists what waits for a person.
func WaitingIn(s *gitstate.State, now time.Time) ([]Waiting, error) {
	proposals, err := decisions.Waiting(s)
	stopped, tasksErr := tasks.Waiting(s, now)
	waiting := []Waiting{}
	for _, t := range stopped {
		text := fmt.Sprintf("task %s of %s is %s: %s", t.ID, t.Agent, t.State, t.Reason)
		waiting = append(waiting, Waiting{ID: t.ID, Kind: "task", Agent: t.Agent, Since: t.Since, Text: text})
	}
	for _, d := range proposals {
		text := fmt.Sprintf("decision %s by %s would supersede %s: %s", d.ID, d.Author, plain.List(d.Supersedes, 2), d.Title)
		if d.Status == decisions.Conflict {
			text = fmt.Sprintf("decision %s by %s is in conflict, since %s was superseded by another: %s", d.ID, d.Author, plain.List(d.Supersedes, 2), d.Title)
		}
		waiting = append(waiting, Waiting{ID: d.ID, Kind: "decision", Agent: d.Author, Since: d.Date, Text: text})
	}
	return waiting, cmp.Or(err, tasksErr)
}
