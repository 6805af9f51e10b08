package doctor

import (
	"context"
	"os/exec"

	"github.com/githarness/githarness/internal/boundary"
	"github.com/githarness/githarness/internal/outfit"
	"github.com/githarness/githarness/internal/policy"
	"github.com/githarness/githarness/internal/runners"
	"github.com/githarness/githarness/internal/workspace"
)

func (e *examination) runners(p *policy.Policy) {
	installed := outfit.Installed(e.ws.Repo.Top)
	if _, err := exec.LookPath("githarness"); len(installed) > 0 && err != nil {
		e.add("runners", Fail, "put it on PATH", "the runners' hooks call githarness, which is not on PATH")
	} else if len(installed) > 0 {
		e.add("runners", OK, "", "set up for %v", installed)
	}
	for _, advice := range outfit.Advice(installed) {
		e.add("runners", Manual, "", "%s", advice)
	}
	for _, leak := range outfit.Leaks(e.ws.Repo.Top, p) {
		e.add("boundary", Warn, "narrow that rule", "%s allows %s, which lets `%s` through wherever the hook does not run", leak.File, leak.Rule, leak.Command)
	}
}

// Trial is what would happen to a command line in each runner.
type Trial struct {
	boundary.Verdict
	Runners map[runners.Runner]boundary.Decision `json:"runners"`
}

// Try judges a command line as the shell hook would. It runs nothing.
func Try(ctx context.Context, ws *workspace.Workspace, line string) (*Trial, error) {
	p, err := ws.Policy(ctx)
	if err != nil {
		return nil, err
	}
	t := &Trial{boundary.Judge(line, boundary.Rules(p.Boundary), ws.Repo.Alias), map[runners.Runner]boundary.Decision{}}
	for _, r := range runners.All() {
		t.Runners[r] = r.Effect(t.Decision)
	}
	return t, nil
}
