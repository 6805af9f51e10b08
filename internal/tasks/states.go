// Package tasks holds the rules for tasks that are started with a goal: their
// states, their budgets, their hand-offs and their acceptance. Like claims they
// are pure functions over the log, so fsck and the server replay them.
package tasks

import (
	"slices"
	"strings"

	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
)

// State is where a task stands.
type State string

// The states. Refusal and escalation are states like any other.
const (
	Planning              State = "planning"
	PlanReview            State = "plan_review"
	Working               State = "working"
	NeedsEvidence         State = "needs_evidence"
	Conflict              State = "conflict"
	OutOfScope            State = "out_of_scope"
	HumanDecisionRequired State = "human_decision_required"
	HandedOff             State = "handed_off"
	Accepted              State = "accepted"
	Cancelled             State = "cancelled"
)

// Closed reports whether the task is over.
func (s State) Closed() bool { return s == Accepted || s == Cancelled }

// ForbidsWork reports whether the task's changes are refused.
func (s State) ForbidsWork() bool {
	return s == Planning || s == PlanReview || s == HumanDecisionRequired
}

// Action is what moves a task.
type Action string

// The actions.
const (
	Plan     Action = "plan"
	Replan   Action = "change goal"
	Approve  Action = "approve"
	Decline  Action = "decline"
	Fail     Action = "fail"
	Pass     Action = "pass"
	Lose     Action = "lose claim"
	Resume   Action = "resume"
	Stray    Action = "stray"
	Escalate Action = "escalate"
	HandOff  Action = "hand off"
	Accept   Action = "accept"
	Reject   Action = "reject"
	Cancel   Action = "cancel"
)

// Transition is one row of the table.
type Transition struct {
	Action Action
	From   []State
	To     State
	Cause  string
}

// Transitions is every way in which a task's state can change. A task starts in
// Working, or in Planning if the policy requires a plan.
func Transitions() []Transition {
	active := []State{Working, NeedsEvidence, OutOfScope}
	open := append(slices.Clone(active), Planning, PlanReview, Conflict, HumanDecisionRequired, HandedOff)
	return []Transition{
		{Plan, []State{Planning, PlanReview, Working}, PlanReview, "`task plan`"},
		{Replan, append(slices.Clone(active), PlanReview, HandedOff), Planning, "`task update --goal`, if the task needs a plan"},
		{Approve, []State{PlanReview, Conflict, OutOfScope, HumanDecisionRequired}, Working, "`approve`, which also extends spent budgets and widens the scope as asked"},
		{Decline, []State{PlanReview}, Planning, "`approve --reject`"},
		{Decline, []State{OutOfScope}, Working, "`approve --reject`: the scope stays as it was"},
		{Decline, []State{Conflict, HumanDecisionRequired}, Cancelled, "`approve --reject`"},
		{Fail, []State{Working, NeedsEvidence, HandedOff}, NeedsEvidence, "a check that does not pass, a review that blocks, or a hand-off without the evidence owed"},
		{Pass, []State{NeedsEvidence}, Working, "`validate`, when all that is owed has passed"},
		{Lose, active, Conflict, "its claim is taken over, or ended after expiry"},
		{Resume, []State{Conflict, HandedOff}, Working, "its claim is taken up again: `claim`, `claim --resume`, or the receiver's first edit"},
		{Stray, append(slices.Clone(active), HandedOff), OutOfScope, "a claim or a hand-off outside its module's scope"},
		{Escalate, append(slices.Clone(active), Conflict, HandedOff), HumanDecisionRequired, "a budget is spent, no progress is made, or `task ask`"},
		{HandOff, append(slices.Clone(active), HandedOff, Accepted), HandedOff, "`task handoff`; after acceptance, for a commit that has been rebased"},
		{Accept, []State{HandedOff}, Accepted, "`task accept`"},
		{Reject, []State{HandedOff}, Working, "`task reject`"},
		{Cancel, open, Cancelled, "`task cancel`"},
	}
}

// next returns the state that an action leads to, or "" if it is not allowed.
func next(from State, action Action) State {
	for _, t := range Transitions() {
		if t.Action == action && slices.Contains(t.From, from) {
			return t.To
		}
	}
	return ""
}

// Permitted words what may be done next with the task.
func (t *Task) Permitted() string {
	id := plain.Shell(t.ID)
	return map[State]string{
		Planning:              "write a plan, then: githarness task plan " + id + " --file PLAN",
		PlanReview:            "a person reads the plan, then: githarness approve " + id,
		Working:               "work, run githarness validate, then: githarness task handoff " + id,
		NeedsEvidence:         "fix what fails and run githarness validate, then: githarness task handoff " + id,
		Conflict:              "claim its paths again with --task " + id + ", or a person decides: githarness approve " + id,
		OutOfScope:            "stay within the module, or a person widens the scope: githarness approve " + id,
		HumanDecisionRequired: "stop; a person decides: githarness approve " + id,
		HandedOff:             "somebody who did not work on it runs: githarness task accept " + id + " (or reject)",
		Accepted:              "merge it; its claim ends when it lands",
		Cancelled:             "nothing; if it is wanted, start it again from its branch, or with a new --branch",
	}[t.State]
}

func (t *Task) refusal(action Action) error {
	e := fault.Refused.New(string(t.State), "task %s is %s, where %s is not allowed", t.ID, t.State, strings.TrimPrefix(string(action), "change "))
	if t.Reason != "" {
		e.With(t.Reason)
	}
	return e.Next("%s", t.Permitted())
}
