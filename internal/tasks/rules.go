package tasks

import (
	"cmp"
	"slices"
	"strings"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/claims/ownership"
	"github.com/githarness/githarness/claims/pattern"
	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/evidence"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/policy"
)

// Rules are the rules for tasks, with what they need of the policy.
type Rules struct {
	Policy   func(e gitstate.Event) (*policy.Policy, error)
	Approval decisions.Approval
}

// Event returns an event about a task.
func Event[T any](kind string, by claims.Actor, task, text string, data T) gitstate.Event {
	e := by.Event(kind, task)
	e.Text = strings.TrimSpace(text)
	return gitstate.WithData(e, data)
}

func kind[T any](verb func(T) string, apply func(*gitstate.State, gitstate.Event, T) error) gitstate.Kind {
	return gitstate.Kind{
		Apply: func(s *gitstate.State, e gitstate.Event) error {
			data, err := gitstate.DataOf[T](e)
			if err != nil {
				return err
			}
			return apply(s, e, data)
		},
		Describe: func(e gitstate.Event) string {
			data, _ := gitstate.DataOf[T](e)
			return strings.TrimSuffix(e.Agent+" "+verb(data)+" "+e.Task+": "+plain.Clip(e.Text, 80), ": ")
		},
	}
}

func says[T any](verb string) func(T) string { return func(T) string { return verb } }

func editing[T any](change func(*editor, T) error) func(*gitstate.State, gitstate.Event, T) error {
	return func(s *gitstate.State, e gitstate.Event, data T) error {
		return edit(s, e, e.Task, func(ed *editor) error { return change(ed, data) })
	}
}

// Extend adds the kinds of event for tasks, and makes tasks take note of what
// happens to their claims and of their evidence.
func (r Rules) Extend(kinds map[string]gitstate.Kind) {
	kinds[KindStart] = kind(says[Start]("starts"), r.start)
	kinds[KindPlan] = kind(says[Update]("submits a plan for"), editing((*editor).plan))
	kinds[KindUpdate] = kind(says[Update]("updates"), editing((*editor).update))
	kinds[KindAsk] = kind(says[Worker]("asks a person about"), editing((*editor).ask))
	kinds[KindAnswer] = kind(func(a Answer) string { return map[bool]string{false: "approves", true: "says no to"}[a.Decline] }, editing(r.answer))
	kinds[KindHandoff] = kind(says[Handoff]("hands off"), editing((*editor).handOff))
	kinds[KindAccept] = kind(says[Judgement]("accepts"), editing(r.accept))
	kinds[KindReject] = kind(says[Judgement]("rejects"), editing((*editor).reject))
	kinds[KindCancel] = kind(says[Cancellation]("cancels"), editing(r.cancel))
	for name, follow := range map[string]func(*gitstate.State, gitstate.Event, func() error) error{
		claims.KindClaim: followGrant, claims.KindResume: followGrant, claims.KindTakeover: followGrant, claims.KindRenew: followRenewal,
		claims.KindExpire: followExpiry, evidence.KindValidate: followRun, evidence.KindReview: followReview,
	} {
		wrapped := kinds[name]
		inner := wrapped.Apply
		wrapped.Apply = func(s *gitstate.State, e gitstate.Event) error {
			return follow(s, e, func() error { return inner(s, e) })
		}
		kinds[name] = wrapped
	}
}

func followGrant(s *gitstate.State, e gitstate.Event, apply func() error) error {
	var displaced []claims.Conflict
	if e.Kind == claims.KindTakeover {
		paths, _ := claims.ParsePaths(e.Paths) // apply reports a bad one
		displaced, _ = claims.Conflicts(s, e.Task, paths, nil)
	}
	if err := apply(); err != nil {
		return err
	}
	err := observe(s, e, e.Task, (*editor).takeUp)
	for _, c := range displaced {
		err = cmp.Or(err, observe(s, e, c.Claim.Task, func(ed *editor) {
			ed.moveIfAllowed(Lose, e.Agent+" took over "+plain.List(c.Paths, 3)+": "+e.Text)
		}))
	}
	return err
}

func (ed *editor) takeUp() {
	ed.addWorker()
	ed.moveIfAllowed(Resume, "")
}

func followRenewal(s *gitstate.State, e gitstate.Event, apply func() error) error {
	before, err := claims.Get(s, e.Task)
	if err = cmp.Or(err, apply()); err != nil || before.Holder != "" {
		return err
	}
	return observe(s, e, e.Task, (*editor).takeUp)
}

func followExpiry(s *gitstate.State, e gitstate.Event, apply func() error) error {
	return cmp.Or(apply(), observe(s, e, e.Task, func(ed *editor) { ed.moveIfAllowed(Lose, "its claim expired, and "+e.Agent+" ended it") }))
}

func followRun(s *gitstate.State, e gitstate.Event, apply func() error) error {
	if err := apply(); err != nil {
		return err
	}
	run, _ := gitstate.DataOf[evidence.Run](e)
	proof, err := evidence.Of(s, run.Tree)
	return cmp.Or(err, observe(s, e, e.Task, func(ed *editor) {
		// Once it is handed off, only the tree that was handed off matters.
		if ed.State == HandedOff && run.Tree != ed.d.Handoff.Tree {
			return
		}
		ed.d.Tree, ed.d.Commit = run.Tree, cmp.Or(run.Commit, ed.d.Commit)
		signs := map[string]string{}
		for _, r := range run.Unmet() {
			if !passed(proof, r.Command, "") {
				ed.moveIfAllowed(Fail, r.Command+" "+strings.ReplaceAll(string(r.Outcome), "_", " ")+": "+r.Reason)
			}
			if r.Outcome == evidence.Failed {
				signs["tree "+string(run.Tree)], signs[r.Command+" "+r.Failure] = "the same tree has failed", r.Command+" has failed in the same way"
			}
		}
		if len(signs) > 0 {
			ed.setBack(signs)
		} else if len(run.Unmet()) == 0 && !slices.ContainsFunc(run.Owed, func(name string) bool { return !passed(proof, name, "") }) {
			ed.d.Streaks = nil
			ed.moveIfAllowed(Pass, "")
		}
	}))
}

func followReview(s *gitstate.State, e gitstate.Event, apply func() error) error {
	review, _ := gitstate.DataOf[evidence.Review](e)
	if err := apply(); err != nil || !review.Blocked {
		return err
	}
	return observe(s, e, e.Task, func(ed *editor) {
		if ed.move(Fail, "a review found something that blocks") == nil {
			ed.setBack(map[string]string{"tree " + string(review.Subject): "the same tree has failed"})
		}
	})
}

// Admit refuses a claim for a task that waits for a person, or that would take the
// task outside its module.
func (r Rules) Admit(s *gitstate.State, e gitstate.Event, paths []pattern.Pattern) error {
	t, err := GetOpen(s, e.Task, e.Time)
	if t == nil || e.Kind == claims.KindResume && len(e.Paths) == 0 {
		return err
	}
	if t.State == HumanDecisionRequired {
		return t.refusal("claiming more")
	}
	p, err := r.Policy(e)
	if err != nil {
		return err
	}
	return checkScope(p, t, paths)
}

// Outside returns the paths that the task may not change.
func (t *Task) Outside(p *policy.Policy, paths []pattern.Pattern) []string {
	m := p.Module(t.Module)
	if m == nil {
		return nil
	}
	extra, _ := claims.ParsePaths(t.Extra)
	scope := append(m.Scope(), extra...)
	var outside []string
	for _, path := range paths {
		file, isFile := path.Literal()
		if !slices.ContainsFunc(scope, func(s pattern.Pattern) bool { return pattern.Covers(s, path) }) && (!isFile || !p.Ownership().Rule(file).Is(ownership.Anyone)) {
			outside = append(outside, path.String())
		}
	}
	return outside
}

func checkScope(p *policy.Policy, t *Task, paths []pattern.Pattern) error {
	if outside := t.Outside(p, paths); len(outside) > 0 {
		return t.ScopeRefusal(outside)
	}
	return nil
}

// ScopeRefusal refuses paths that are outside the task's module.
func (t *Task) ScopeRefusal(outside []string) *fault.Error {
	return fault.Refused.New(string(OutOfScope), "%s is outside module %s, to which task %s is bound", plain.List(outside, 3), t.Module, t.ID).
		Next("stay within the module, or ask a person: githarness task ask %s --path %s", plain.Shell(t.ID), plain.Shell(outside[0]))
}
