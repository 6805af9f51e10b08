// Package decisions holds the rules for what people and agents put on the
// record: progress notes, and decisions that bind paths.
package decisions

import (
	"cmp"
	"strings"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
)

// KindNote is a progress note. It changes no state, so nothing can refuse one
// that was written offline.
const KindNote = "note"

// Note returns the event for a progress note. The task may be empty.
func Note(by claims.Actor, task, text string, paths []string) gitstate.Event {
	e := by.Event(KindNote, task)
	e.Text, e.Paths = strings.TrimSpace(text), paths
	return e
}

func noteKind() gitstate.Kind {
	return gitstate.Kind{
		Apply: func(_ *gitstate.State, e gitstate.Event) error {
			if e.Text == "" {
				return fault.Input.New("usage", "the note is empty").Next(`say what happened: githarness note "tests pass"`)
			}
			_, err := gitstate.DataOf[struct{}](e)
			return cmp.Or(err, claims.CheckName("a task", cmp.Or(e.Task, "none")))
		},
		Describe: func(e gitstate.Event) string {
			who := e.Agent
			if e.Task != "" {
				who += " on " + e.Task
			}
			return who + ": " + plain.Clip(e.Text, 100)
		},
	}
}
