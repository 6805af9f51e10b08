package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/githooks"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) hooksCommand() *cli.Command {
	flags := func() []cli.Flag {
		return []cli.Flag{&cli.BoolFlag{Name: "server", Usage: "in a bare repository: the pre-receive hook"}}
	}
	return &cli.Command{
		Name: "hooks", Category: groupSetUp, Usage: "Install or remove the hooks", UsageText: "githarness hooks install",
		Subcommands: []*cli.Command{{
			Name: "install", Usage: "Guard this clone's commits and pushes", Flags: flags(),
			Description: "Hooks that are there already, such as husky's, lefthook's and Git LFS's, keep running.",
			UsageText:   "githarness hooks install\ngitharness hooks install --server",
			Action: a.action(0, 0, func(c call) (result, error) {
				if err := checkServerFlag(c); err != nil {
					return nil, err
				}
				installed, err := githooks.For(c.ws.Repo).Install(c.ctx)
				return hooksResult{installed}, err
			}),
		}, {
			Name: "uninstall", Usage: "Leave the hooks as they were before", Flags: flags(),
			UsageText: "githarness hooks uninstall",
			Action: a.action(0, 0, func(c call) (result, error) {
				if err := checkServerFlag(c); err != nil {
					return nil, err
				}
				return message{"removed the hooks"}, githooks.For(c.ws.Repo).Uninstall(c.ctx)
			}),
		}},
	}
}

func checkServerFlag(c call) error {
	switch bare := c.ws.Repo.Top == ""; {
	case bare && !c.Bool("server"):
		return fault.Input.New("usage", "this repository has no working tree").Next("add --server to guard the pushes that it receives")
	case !bare && c.Bool("server"):
		return fault.Input.New("usage", "--server is for a bare repository").Next("run it on the server, in the repository's folder")
	}
	return nil
}

type hooksResult struct{ githooks.Installed }

func (r hooksResult) print(p *term.Printer) {
	p.Label(term.Green, "installed", "the hooks %s", strings.Join(r.Hooks, ", "))
	if r.Then != "" {
		p.Line("  the hooks in %s are untouched, and run after them", r.Then)
	}
}
