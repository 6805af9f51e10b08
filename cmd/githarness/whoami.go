package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/identity"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) whoamiCommand() *cli.Command {
	return &cli.Command{
		Name: "whoami", Category: groupSetUp, Usage: "Show or set this worktree's agent name",
		Description: "The name is --agent, else GITHARNESS_AGENT, else the worktree's, else one made from\nthe git user and the agent runner.",
		UsageText:   "githarness whoami --set agent-a",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "set", Usage: "give this worktree the agent `NAME`; '' forgets it"}},
		Action: a.action(0, 0, func(c call) (result, error) {
			if c.IsSet("set") {
				if err := identity.SetName(c.ws.Repo, c.String("set")); err != nil {
					return nil, err
				}
			}
			me, err := identity.Resolve(c.ws.Repo, c.String("agent"), "")
			return whoamiResult{me}, err
		}),
	}
}

type whoamiResult struct{ identity.Identity }

func (r whoamiResult) print(p *term.Printer) {
	p.Styled(term.Bold, "%s", r.Agent)
	p.Styled(term.Dim, "  name from: %s; worktree id: %s", r.Source, r.Holder)
}
