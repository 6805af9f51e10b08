package main

import (
	"time"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/claiming"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) renewCommand() *cli.Command {
	return &cli.Command{
		Name: "renew", Category: groupClaim, Usage: "Restart the lease of a task, or of all yours", ArgsUsage: "[TASK]",
		Description: "An expired claim can be renewed until somebody else ends it.",
		UsageText:   "githarness renew task-114 --for 4h",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "for", Usage: "hold it for this `TIME` from now (default: its own lease)"}},
		Action: a.action(0, 1, func(c call) (result, error) {
			lease, err := c.span("for")
			if err != nil {
				return nil, err
			}
			renewed, err := claiming.Renew(c.ctx, c.ws, c.Args().First(), lease)
			return renewResult{renewed, a.now()}, err
		}),
	}
}

type renewResult struct {
	*claiming.Renewed
	now time.Time
}

func (r renewResult) print(p *term.Printer) {
	for _, c := range r.Claims {
		p.Label(term.Green, "renewed", "%s", c.Claim.Line(r.now, c.Claim.Holdings()...))
	}
	for _, loss := range r.Lost {
		p.Label(term.Red, "lost:", "%s", loss.Text)
	}
}
