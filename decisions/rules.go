package decisions

import (
	"fmt"

	"github.com/githarness/githarness/gitstate"
)

// Kinds returns the rules for notes and decisions. allowed may be nil.
func Kinds(allowed Approval) map[string]gitstate.Kind {
	return map[string]gitstate.Kind{
		KindNote:    noteKind(),
		KindHistory: historyKind(),
		KindDecide:  {Apply: applyDecide, Describe: describeDecide},
		KindApprove: {
			Apply: func(s *gitstate.State, e gitstate.Event) error { return applyApprove(s, e, allowed) },
			Describe: func(e gitstate.Event) string {
				data, _ := gitstate.DataOf[approveData](e)
				if data.Reject {
					return e.Agent + " rejects decision " + data.Decision
				}
				return e.Agent + " approves decision " + data.Decision
			},
		},
		KindAdopt: {Plan: planAdopt, Apply: applyAdopt, Describe: func(e gitstate.Event) string {
			data, _ := gitstate.DataOf[adoptData](e)
			return fmt.Sprintf("%s imports %s (%s): %s", e.Agent, data.ID, data.Status, data.Title)
		}},
	}
}
