package decisions_test

import (
	"fmt"
	"time"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/gitstate"
)

func ExampleBindingOn() {
	rules, state := gitstate.Rules{Kinds: decisions.Kinds(nil)}, gitstate.NewState()
	proposal := decisions.Proposal{By: claims.Actor{Agent: "agent-a"}, Title: "Retry in the client", Why: "the server is stateless", Paths: []string{"services/**"}}
	_, err := rules.Decide(state, time.Now(), proposal.Event())
	paths, _ := claims.ParsePaths([]string{"services/a/fetch.go"})
	bound, _ := decisions.BindingOn(state, paths)
	fmt.Println(bound[0].Title, bound[0].Status, err)
	// Output: Retry in the client accepted <nil>
}
