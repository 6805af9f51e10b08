package claiming

import (
	"fmt"
	"time"

	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/plain"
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
func WaitingIn(s *gitstate.State) ([]Waiting, error) {
	proposals, err := decisions.Waiting(s)
	waiting := []Waiting{}
	for _, d := range proposals {
		text := fmt.Sprintf("decision %s by %s would supersede %s: %s", d.ID, d.Author, plain.List(d.Supersedes, 2), d.Title)
		if d.Status == decisions.Conflict {
			text = fmt.Sprintf("decision %s by %s is in conflict, since %s was superseded by another: %s", d.ID, d.Author, plain.List(d.Supersedes, 2), d.Title)
		}
		waiting = append(waiting, Waiting{ID: d.ID, Kind: "decision", Agent: d.Author, Since: d.Date, Text: text})
	}
	return waiting, err
}
