package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/pipeline"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/runners"
	"github.com/githarness/githarness/internal/setup"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Category: groupSetUp, Usage: "Create the log and the policy file, and install the hooks",
		Description: "One clone needs it once; other clones can claim at once. It commits nothing and\nis safe to repeat.",
		UsageText:   "githarness init --runner claude\ngitharness init --remote upstream --ci github --source my-org/githarness@v1",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "remote", Usage: "share claims on the remote `NAME` (default: origin)"},
			runnerFlag("also set up"),
			&cli.StringFlag{Name: "ci", Usage: "write the CI job for `HOST`: github or gitlab"},
			&cli.StringFlag{Name: "source", Usage: "CI installs githarness from `SOURCE`: URL#REF, or on GitHub OWNER/REPO@REF"},
			&cli.BoolFlag{Name: "no-hooks", Usage: "do not install the git hooks"},
		},
		Action: a.action(0, 0, func(c call) (result, error) {
			list, err := runners.Parse(c.StringSlice("runner"))
			if err != nil {
				return nil, err
			}
			r, err := setup.Init(c.ctx, c.ws, setup.Options{
				Runners: list, RemoteChosen: c.IsSet("remote"), NoHooks: c.Bool("no-hooks"), CI: pipeline.Host(c.String("ci")), Source: c.String("source"),
			})
			return initResult{r}, err
		}),
	}
}

type initResult struct{ *setup.Result }

func (r initResult) print(p *term.Printer) {
	verb := "found"
	if r.Created {
		verb = "created"
	} else if r.Published {
		verb = "published"
	}
	if r.Remote == "" {
		p.Label(term.Green, verb, "the log in this repository; with no remote, its worktrees share it")
	} else {
		p.Label(term.Green, verb, "the log on %s (%s), branch %s", r.Remote, r.URL, gitstate.LogBranch)
	}
	if len(r.OtherRemotes) > 0 {
		p.Line("  claims are shared on %s only, never on %s; --remote NAME changes that", r.Remote, plain.List(r.OtherRemotes, 5))
	}
	if r.Left != "" {
		warn(p, "the log on %s and its claims stay there; other clones use it until they change too", r.Left)
	}
	hooksResult{r.Hooked}.print(p)
	for _, advice := range r.Advice {
		warn(p, "%s", advice)
	}
	for _, file := range r.Written {
		p.Label(term.Green, "wrote", "%s", file)
	}
	if len(r.Written) > 0 || r.Runners != nil && len(r.Runners.Written) > 0 {
		p.Label(term.Bold, "next:", "review and commit what was written, then githarness claim PATH -m WHY")
	}
}
