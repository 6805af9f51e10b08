package gitstate_test

import (
	"fmt"
	"time"

	"github.com/githarness/githarness/gitstate"
)

// Rules give each kind of event its meaning. Repo.Log shares the same rules between clones.
func ExampleRules_Decide() {
	seats := gitstate.Table[string]{Name: "seats"}
	rules := gitstate.Rules{Kinds: map[string]gitstate.Kind{"sit": {
		Apply: func(s *gitstate.State, e gitstate.Event) error {
			if holder, err := seats.Get(s, e.Text); err != nil {
				return err
			} else if holder != nil {
				return fmt.Errorf("%s has %s", *holder, e.Text)
			}
			return seats.Put(s, e.Text, e.Agent)
		},
	}}}
	state := gitstate.NewState()
	for _, agent := range []string{"agent-a", "agent-b"} {
		_, err := rules.Decide(state, time.Now(), gitstate.Event{Kind: "sit", Agent: agent, Text: "the window"})
		fmt.Println(err)
	}
	// Output:
	// <nil>
	// agent-a has the window
}
