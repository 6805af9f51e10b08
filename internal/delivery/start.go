// Package delivery is the use cases around tasks: starting one, following it,
// handing it off and judging it.
package delivery

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/claims/pattern"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/claiming"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/identity"
	"github.com/githarness/githarness/internal/policy"
	"github.com/githarness/githarness/internal/tasks"
	"github.com/githarness/githarness/internal/workspace"
)

// StartOptions describe a new task. Claim has its id and its paths.
type StartOptions struct {
	Claim claiming.Options
	Goal  string
	// Module binds it. By default that is the one module that has all its paths.
	Module   string
	NoModule bool
	Branch   string // the default is the task's id
	Worktree bool
	Dir      string // of the worktree; the default is beside this one
	Plan     bool
	Budget   tasks.Amounts
}

// Started is a task that has just begun.
type Started struct {
	*claiming.Granted
	Task     Summary `json:"task"`
	Worktree string  `json:"worktree,omitempty"`
}

// Start records the goal, claims the paths and makes the branch, or does none of it.
func Start(ctx context.Context, ws *workspace.Workspace, o StartOptions) (started *Started, err error) {
	p, err := ws.Policy(ctx)
	if err = cmp.Or(ws.NeedWorktree(), err); err != nil {
		return nil, err
	}
	data, err := startData(p, o)
	if err != nil {
		return nil, err
	}
	o.Claim.Why, o.Claim.Branch = o.Goal, cmp.Or(o.Branch, o.Claim.Task)
	if _, err := claiming.Request(ctx, ws, o.Claim); err != nil {
		return nil, err
	}
	here, undo, err := makePlace(ctx, ws, o)
	if err != nil {
		return nil, err
	}
	defer func() {
		if here != ws {
			here.Close()
		}
		// If the push may yet land, the place must be there for it.
		if started == nil && !fault.Is(err, gitstate.CodeUnknown) {
			err = cmp.Or(err, undo())
		}
	}()
	request, err := claiming.Request(ctx, here, o.Claim)
	if request.Delegated, data.Named = false, request.By.Named; err != nil {
		return nil, err
	}
	receipt, err := claiming.Append(ctx, here, request.Event(), tasks.Event(tasks.KindStart, request.By, request.Task, o.Goal, data))
	if held, ok := errors.AsType[*claims.HeldError](err); ok && !held.Own {
		return nil, fault.From(err).Next("start with narrower paths, or pick other work")
	} else if err != nil {
		return nil, err
	}
	started = &Started{}
	if here != ws {
		started.Worktree = here.Repo.Top
	} else if ws.Repo.Branch != request.Branch {
		err = ws.Repo.Switch(ctx, request.Branch)
	}
	t, taskErr := tasks.Get(receipt.View.State, request.Task, ws.Now())
	if err = cmp.Or(err, taskErr); err == nil {
		started.Task = Summarize(t, ws.Now())
		started.Granted, err = claiming.GrantedBy(ctx, here, request, receipt)
	}
	return started, err
}

func startData(p *policy.Policy, o StartOptions) (tasks.Start, error) {
	limits := tasks.Limits(p.Tasks)
	data := tasks.Start{Module: o.Module, Plan: o.Plan || p.Tasks.Plan, Repeats: p.Tasks.Repeats, Budget: tasks.Amounts{
		Seconds: cmp.Or(o.Budget.Seconds, limits.Seconds), Attempts: cmp.Or(o.Budget.Attempts, limits.Attempts), Cost: cmp.Or(o.Budget.Cost, limits.Cost),
	}}
	switch {
	case strings.TrimSpace(o.Goal) == "":
		return data, fault.Input.New("usage", "a task needs a goal").Next("add --goal TEXT")
	case o.Module != "" && p.Module(o.Module) == nil:
		return data, policy.Unknown("module", o.Module, policy.Names(p.Modules))
	case o.Module != "" || o.NoModule || len(o.Claim.Paths) == 0:
		return data, nil
	}
	var homes []string
	for _, m := range p.Modules {
		own := m.Paths.Parse()
		if !slices.ContainsFunc(o.Claim.Paths, func(path pattern.Pattern) bool {
			return !slices.ContainsFunc(own, func(o pattern.Pattern) bool { return pattern.Covers(o, path) })
		}) {
			homes = append(homes, m.Name)
		}
	}
	if len(homes) == 1 {
		data.Module = homes[0]
	}
	return data, nil
}

// makePlace makes the task's branch, and its worktree if it is to have one. It
// comes before the claim, since a claim is held by a worktree.
func makePlace(ctx context.Context, ws *workspace.Workspace, o StartOptions) (here *workspace.Workspace, undo func() error, err error) {
	branch, at := o.Claim.Branch, ws.Repo.Head
	if o.Worktree = o.Worktree || o.Dir != ""; o.Worktree {
		at = cmp.Or(ws.Default.ID, at)
	} else if ws.Repo.Branch == branch {
		return ws, func() error { return nil }, nil
	}
	if at == "" {
		return nil, nil, fault.Input.New("no_commit", "there is no commit to branch from").Next("make the first commit")
	}
	if err := ws.Repo.CreateBranch(ctx, branch, at); err != nil {
		return nil, nil, err
	}
	dropBranch := func() error { return ws.Repo.DropBranch(ctx, branch, at) }
	if !o.Worktree {
		return ws, dropBranch, nil
	}
	dir, err := filepath.Abs(cmp.Or(o.Dir, ws.Repo.Top+"-"+strings.ReplaceAll(branch, "/", "-")))
	if err != nil {
		return nil, nil, cmp.Or(err, dropBranch())
	}
	remove, err := ws.Repo.AddWorktree(ctx, dir, branch)
	if err != nil {
		return nil, nil, cmp.Or(err, dropBranch())
	}
	undo = func() error { return cmp.Or(remove(), dropBranch()) }
	if here, err = ws.Elsewhere(ctx, dir); err == nil && !ws.Me.Anonymous() {
		here.Me.Agent, here.Me.Source = ws.Me.Agent, ws.Me.Source
		err = identity.SetName(here.Repo, ws.Me.Agent)
	}
	if err != nil {
		return nil, nil, cmp.Or(err, undo())
	}
	return here, undo, nil
}
