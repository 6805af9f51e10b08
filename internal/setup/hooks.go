package setup

import (
	"context"

	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/githooks"
	"github.com/githarness/githarness/internal/outfit"
	"github.com/githarness/githarness/internal/runners"
	"github.com/githarness/githarness/internal/workspace"
)

// HookOptions say which hooks are meant.
type HookOptions struct {
	Server  bool
	Runners []runners.Runner
}

// Hooked says what was installed or removed.
type Hooked struct {
	Git        *githooks.Installed `json:"git_hooks,omitempty"`
	RemovedGit bool                `json:"removed_git_hooks,omitempty"`
	Runners    *outfit.Result      `json:"runners,omitempty"`
}

func (o HookOptions) check(ws *workspace.Workspace) error {
	switch bare := ws.Repo.Top == ""; {
	case bare && (!o.Server || len(o.Runners) > 0):
		return fault.Input.New("usage", "this repository has no working tree").Next("give --server alone, to guard the pushes that it receives")
	case !bare && o.Server:
		return fault.Input.New("usage", "--server is for a bare repository").Next("run it on the server, in the repository's folder")
	}
	return nil
}

func (h *Hooked) outfit(ctx context.Context, ws *workspace.Workspace, add, remove []runners.Runner) error {
	if len(add)+len(remove) == 0 {
		return nil
	}
	p, err := ws.Policies.Worktree(ctx)
	if err == nil {
		h.Runners, err = outfit.Apply(ws.Repo.Top, p, add, remove)
	}
	return err
}

// InstallHooks installs the git hooks, and sets the project up for the runners.
func InstallHooks(ctx context.Context, ws *workspace.Workspace, o HookOptions) (*Hooked, error) {
	h := &Hooked{}
	if err := o.check(ws); err != nil {
		return nil, err
	}
	if err := h.outfit(ctx, ws, o.Runners, nil); err != nil {
		return nil, err
	}
	installed, err := githooks.For(ws.Repo).Install(ctx)
	h.Git = &installed
	return h, err
}

// UninstallHooks takes out the named runners, or with none named, the git hooks
// and every runner.
func UninstallHooks(ctx context.Context, ws *workspace.Workspace, o HookOptions) (*Hooked, error) {
	h := &Hooked{RemovedGit: len(o.Runners) == 0}
	if err := o.check(ws); err != nil {
		return nil, err
	}
	if h.RemovedGit {
		if err := githooks.For(ws.Repo).Uninstall(ctx); err != nil || o.Server {
			return h, err
		}
		o.Runners = outfit.Installed(ws.Repo.Top)
	}
	return h, h.outfit(ctx, ws, nil, o.Runners)
}
