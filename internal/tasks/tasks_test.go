package tasks_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/claims/pattern"
	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/evidence"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/policy"
	"github.com/githarness/githarness/internal/rules"
	"github.com/githarness/githarness/internal/tasks"
)

const contract = "[[commands]]\nname = 'check'\nrun = 'true'\n[[modules]]\nname = 'm'\npaths = 'm'\ncheck = 'check'\n"

func randomEvents(r *rand.Rand, p *policy.Policy, id string) []gitstate.Event {
	n := r.IntN(4)
	by := claims.Actor{Agent: fmt.Sprint("agent-", n), Holder: fmt.Sprint("holder-", n)}
	tree := gitstate.ID(strings.Repeat(fmt.Sprint(r.IntN(2)+1), 40))
	claim := claims.Request{By: by, Task: id, Paths: pattern.Files([]string{fmt.Sprint("m/", r.IntN(3))}), Why: "why", Branch: id}
	outcome := []evidence.Outcome{evidence.Passed, evidence.Passed, evidence.Failed, evidence.Unavailable}[r.IntN(4)]
	run := evidence.Run{Tree: tree, Results: []evidence.Result{{Command: "check", Definition: evidence.Definition(p.Command("check")), Outcome: outcome}}}.Event(by, id)
	handoff := tasks.Handoff{Commit: tree, Tree: tree, Assumptions: []string{}, Risks: []string{}, Next: "next", Owed: []string{"check"}[:r.IntN(2)], Outside: []string{"x"}[:r.IntN(8)/7]}
	if r.IntN(3) == 0 {
		handoff.To = fmt.Sprint("agent-", r.IntN(4))
	}
	start := tasks.Start{Module: "m", Plan: r.IntN(3) == 0, Budget: tasks.Amounts{Seconds: 7200, Attempts: 4, Cost: 10}}
	other, resume := claim, claim
	other.Task, other.TakeOver, resume.Resume, resume.Paths = "other", true, true, nil
	choices := [][]gitstate.Event{
		{claim.Event(), tasks.Event(tasks.KindStart, by, id, "goal", start)},
		{claim.Event()}, {resume.Event()}, {run},
		{other.Event(), claims.Release{By: by, Task: "other"}.Event()},
		{claims.Renewal{By: by, Task: id}.Event()},
		{evidence.Review{Subject: tree, Blocked: true}.Event(by, id)},
		{tasks.Event(tasks.KindPlan, by, id, "plan", tasks.Update{})},
		{tasks.Event(tasks.KindUpdate, by, id, "", tasks.Update{Goal: fmt.Sprint("goal ", r.IntN(2)), Cost: 3})},
		{tasks.Event(tasks.KindAsk, by, id, "question", tasks.Worker{})},
		{tasks.Event(tasks.KindAnswer, by, id, "", tasks.Answer{Decline: r.IntN(3) == 0, Approver: decisions.Approver{Runner: []string{"", "", "claude"}[r.IntN(3)]}})},
		{tasks.Event(tasks.KindHandoff, by, id, "summary", handoff)}, {tasks.Event(tasks.KindHandoff, by, id, "summary", handoff)},
		{run, tasks.Event(tasks.KindAccept, by, id, "", tasks.Judgement{Commit: tree})},
		{tasks.Event(tasks.KindAccept, by, id, "", tasks.Judgement{Commit: tree})},
		{tasks.Event(tasks.KindReject, by, id, "why", tasks.Judgement{Commit: tree})},
		{tasks.Event(tasks.KindCancel, by, id, []string{"why", "", "", ""}[r.IntN(4)], tasks.Cancellation{})},
	}
	return choices[r.IntN(len(choices))]
}

// allowed says, apart from the code under test, which actions each kind of event
// may take, in order. Any of them may be skipped.
var allowed = map[string][]tasks.Action{
	claims.KindClaim: {tasks.Resume}, claims.KindResume: {tasks.Resume}, claims.KindRenew: {tasks.Resume},
	claims.KindTakeover: {tasks.Lose}, claims.KindExpire: {tasks.Lose},
	evidence.KindValidate: {tasks.Fail, tasks.Pass, tasks.Escalate}, evidence.KindReview: {tasks.Fail, tasks.Escalate},
	tasks.KindPlan: {tasks.Plan}, tasks.KindUpdate: {tasks.Replan, tasks.Escalate}, tasks.KindAsk: {tasks.Escalate},
	tasks.KindAnswer: {tasks.Approve, tasks.Decline}, tasks.KindHandoff: {tasks.HandOff, tasks.Stray, tasks.Fail},
	tasks.KindAccept: {tasks.Accept}, tasks.KindReject: {tasks.Reject, tasks.Escalate}, tasks.KindCancel: {tasks.Cancel},
}

func reachable(from, to tasks.State, kind string) bool {
	states := []tasks.State{from}
	for _, action := range append(slices.Clone(allowed[kind]), tasks.Escalate) { // time may run out at any point
		for _, t := range tasks.Transitions() {
			if t.Action == action && slices.ContainsFunc(states, func(s tasks.State) bool { return slices.Contains(t.From, s) }) {
				states = append(states, t.To)
			}
		}
	}
	return slices.Contains(states, to)
}

func TestRandomOperationsKeepToTheTable(t *testing.T) {
	p, err := policy.Parse([]byte(contract))
	if err != nil {
		t.Fatal(err)
	}
	all := rules.New(func(gitstate.Event) (*policy.Policy, error) { return p, nil })
	r, now := rand.New(rand.NewPCG(3, 1)), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	state, replica, seen := gitstate.NewState(), gitstate.NewState(), map[tasks.State]int{}
	dump := func(s *gitstate.State) string {
		task, _ := tasks.Get(s, "t", now)
		details, _ := tasks.DetailsOf(s, "t")
		claim, _ := claims.Get(s, "t")
		text, _ := json.Marshal([]any{task, details, claim})
		return string(text)
	}
	for range 20000 {
		now = now.Add(time.Duration(r.IntN(6)) * time.Minute)
		events, err := all.Decide(state, now, randomEvents(r, p, "t")...)
		if err != nil && !fault.Refused.Has(err) && !fault.Is(err, "not_found") {
			t.Fatal(err)
		}
		for _, e := range events {
			before, _ := tasks.Get(replica, "t", now)
			if err := all.Apply(replica, e); err != nil {
				t.Fatalf("%s does not replay: %v", e.Kind, err)
			}
			after, _ := tasks.Get(replica, "t", now)
			if after == nil {
				continue
			}
			if seen[after.State]++; e.Kind == tasks.KindStart && (before == nil || before.State.Closed()) {
				continue
			}
			if !reachable(before.State, after.State, e.Kind) {
				t.Fatalf("%s moved the task from %s to %s", e.Kind, before.State, after.State)
			}
			if d, _ := tasks.DetailsOf(replica, "t"); e.Kind == tasks.KindAccept {
				if proof, _ := evidence.Of(replica, d.Handoff.Tree); slices.Contains(d.Workers, e.Agent) || proof.ResultOf(p.Command("check")).Outcome != evidence.Passed {
					t.Fatalf("%s accepted with workers %v and %+v", e.Agent, d.Workers, proof)
				}
			}
		}
		if got, want := dump(replica), dump(state); got != want {
			t.Fatalf("replay gives\n%s, want\n%s", got, want)
		}
	}
	if len(seen) != 10 {
		t.Errorf("not every state was reached: %v", seen)
	}
}
