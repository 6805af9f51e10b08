package validation

import (
	"cmp"
	"context"
	"slices"

	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/claiming"
	"github.com/githarness/githarness/internal/evidence"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/policy"
	"github.com/githarness/githarness/internal/routing"
	"github.com/githarness/githarness/internal/tasks"
	"github.com/githarness/githarness/internal/workspace"
)

// Options say what to validate. With none set it is all that this worktree owes.
type Options struct {
	Task     string
	Concerns []string
	// Only, if set, names the commands to run instead.
	Only []string
	// List runs nothing, and gives what is known of the tree.
	List bool
}

// Validated is the outcome of each command.
type Validated struct {
	workspace.Recorded
	Task    string            `json:"task,omitempty"`
	Tree    gitstate.ID       `json:"tree"`
	Results []evidence.Result `json:"results"`
	// State is that of the task afterwards, if it was started with a goal.
	State   tasks.State `json:"state,omitempty"`
	Notices []string    `json:"notices,omitempty"`

	listing bool
}

// Failure refuses unless every command passed.
func (v *Validated) Failure() error {
	var unmet []string
	for _, r := range (evidence.Run{Results: v.Results}).Unmet() {
		unmet = append(unmet, r.Command)
	}
	if len(unmet) == 0 || v.listing {
		return nil
	}
	e := fault.Refused.New("validation_failed", "%s did not pass", plain.List(unmet, 5))
	if v.State == tasks.HumanDecisionRequired {
		return e.Next("stop: the task has run out of budget or is making no progress, and waits for a person; see githarness task show %s", plain.Shell(v.Task))
	}
	return e.Next("deal with the cause, then run githarness validate again")
}

// Owed returns the commands that some changed files owe by a policy, together with
// those that the tasks already owed.
func Owed(p *policy.Policy, state *gitstate.State, files, taskNames, concerns []string) (commands []*policy.Command, err error) {
	var names []string
	for _, task := range taskNames {
		debts, debtsErr := evidence.DebtsOf(state, task)
		names, concerns, err = append(names, debts.Commands...), append(concerns, debts.Concerns...), cmp.Or(err, debtsErr)
	}
	names = append(names, routing.Owed(p, routing.FileWork(files, concerns))...)
	for i := range p.Commands {
		if slices.Contains(names, p.Commands[i].Name) {
			commands = append(commands, &p.Commands[i])
		}
	}
	return commands, err
}

// rules returns the policy in force, with the routes and commands that only the
// working tree has. Nobody has reviewed those, so an agent needs leave to run them.
func rules(ctx context.Context, ws *workspace.Workspace) (*policy.Policy, error) {
	inForce, err := ws.Policy(ctx)
	draft, draftErr := ws.Policies.Worktree(ctx)
	if err = cmp.Or(err, draftErr); err != nil || draft.ID == inForce.ID {
		return inForce, err
	}
	both := &policy.Policy{Concerns: slices.Concat(inForce.Concerns, draft.Concerns), Routes: slices.Concat(inForce.Routes, draft.Routes), Commands: slices.Clone(inForce.Commands)}
	for _, c := range draft.Commands {
		if c.Approval = c.Approval || ws.Me.Runner != ""; both.Command(c.Name) == nil {
			both.Commands = append(both.Commands, c)
		}
	}
	return both, nil
}

// Validate runs what is owed and records the evidence against the tree as it is on disk.
func Validate(ctx context.Context, ws *workspace.Workspace, o Options, runner Runner) (*Validated, error) {
	p, err := rules(ctx, ws)
	if err = cmp.Or(ws.NeedWorktree(), err); err != nil {
		return nil, err
	}
	v, _, err := ws.View(ctx)
	if err != nil {
		return nil, err
	}
	result := &Validated{Task: o.Task, Results: []evidence.Result{}, listing: o.List}
	if o.Task == "" {
		result.Task, err = claiming.TaskOn(v.State, ws.Actor(), ws.WorkBranch())
	}
	changed, changedErr := ws.Changed(ctx)
	owed, owedErr := Owed(p, v.State, changed, []string{result.Task}, o.Concerns)
	commands, namesErr := chosen(p, owed, o)
	if err = cmp.Or(err, changedErr, owedErr, namesErr); err != nil {
		return nil, err
	}
	if result.Tree, err = ws.Repo.WorkingTree(ctx); err != nil || len(commands) == 0 {
		return result, err
	}
	if o.List {
		proof, err := evidence.Of(v.State, result.Tree)
		for _, c := range commands {
			result.Results = append(result.Results, proof.ResultOf(c))
		}
		return result, err
	}
	if err := tasks.CheckMayWork(v.State, result.Task, ws.Now()); err != nil {
		return nil, err
	}
	if result.Results, err = runner.Run(ctx, ws.Repo.Top, commands); err != nil {
		return nil, err
	}
	run := evidence.Run{Tree: result.Tree, Commit: ws.Repo.Head, Results: result.Results, Concerns: o.Concerns}
	for _, c := range owed {
		run.Owed = append(run.Owed, c.Name)
	}
	return result, result.record(ctx, ws, run)
}

func chosen(p *policy.Policy, owed []*policy.Command, o Options) ([]*policy.Command, error) {
	for _, concern := range o.Concerns {
		if known := p.ConcernNames(); !slices.Contains(known, concern) {
			return nil, policy.Unknown("concern", concern, known)
		}
	}
	if len(o.Only) == 0 {
		return owed, nil
	}
	var commands []*policy.Command
	for _, name := range o.Only {
		if commands = append(commands, p.Command(name)); p.Command(name) == nil {
			return nil, policy.Unknown("command", name, policy.Names(p.Commands))
		}
	}
	return commands, nil
}

func (v *Validated) record(ctx context.Context, ws *workspace.Workspace, run evidence.Run) error {
	if after, err := ws.Repo.WorkingTree(ctx); err == nil && after != run.Tree {
		v.Notices = append(v.Notices, "files changed while the checks ran, so this evidence is not for what is on disk now; "+
			"ignore what they generate, or validate again")
	}
	outcome, err := ws.Record(ctx, run.Event(ws.Actor(), v.Task))
	if v.Recorded = outcome.Recorded; err != nil {
		return err
	}
	t, err := tasks.Get(outcome.View.State, v.Task, ws.Now())
	if t != nil {
		v.State = t.State
	}
	return err
}
