package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/brief"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) briefCommand() *cli.Command {
	return &cli.Command{
		Name: "brief", Category: groupContext, Usage: "Say what whoever starts now needs to know", ArgsUsage: "[PATH...]",
		Description: "Your claims, decisions and facts for your paths, who works where, and the last day's\nprogress: the most relevant first.",
		UsageText:   "githarness brief services/a --budget 4000",
		Flags:       []cli.Flag{&cli.IntFlag{Name: "budget", Value: brief.DefaultBudget, Usage: "use at most `N` characters (default: 8000)"}, offlineFlag()},
		Action: a.action(0, unlimited, func(c call) (result, error) {
			paths, err := c.ws.Patterns(c.ctx, c.args)
			if err != nil {
				return nil, err
			}
			b, err := brief.Write(c.ctx, c.ws, paths, c.Int("budget"))
			return briefResult{b}, err
		}),
	}
}

type briefResult struct{ *brief.Brief }

func (r briefResult) print(p *term.Printer) { p.Block("", r.Text) }
