package main

import (
	"time"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/guard"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) overrideCommand() *cli.Command {
	return &cli.Command{
		Name: "override", Category: groupGuard, Usage: "Let one branch past the gates, on the record",
		Description: "It covers the branch's commits that are authored before it ends.",
		UsageText:   "githarness override --branch hotfix -m 'production is down; the owner is away'",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "branch", Usage: "the `BRANCH`; for a fork, OWNER:BRANCH"},
			whyFlag("say `WHY`"),
			&cli.StringFlag{Name: "for", Usage: "last for this `TIME` (default: 24h)"},
			&cli.BoolFlag{Name: "withdraw", Usage: "take the override back"},
		},
		Action: a.action(0, 0, func(c call) (result, error) {
			d, err := c.span("for")
			if err != nil {
				return nil, err
			}
			overridden, err := guard.Override(c.ctx, c.ws, c.String("branch"), c.String("message"), d, c.Bool("withdraw"))
			return overrideResult{overridden, a.now()}, err
		}),
	}
}

type overrideResult struct {
	*guard.Overridden
	now time.Time
}

func (r overrideResult) print(p *term.Printer) {
	if r.Until.IsZero() {
		p.Label(term.Green, "withdrew", "the override of %s", r.Branch)
	} else {
		p.Label(term.Green, "overridden:", "commits on %s pass every gate if authored in the next %s", r.Branch, plain.Span(r.Until.Sub(r.now)))
	}
}
