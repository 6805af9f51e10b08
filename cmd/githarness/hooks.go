package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/runners"
	"github.com/githarness/githarness/internal/setup"
	"github.com/githarness/githarness/internal/term"
)

func runnerFlag(usage string) cli.Flag {
	return listFlag("runner", usage+" the runner `NAME`: claude, codex, gemini, cursor or copilot")
}

func (a *app) hooksCommand() *cli.Command {
	command := func(name, usage, description, runnerUsage, examples string, run func(call, setup.HookOptions) (*setup.Hooked, error)) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, Description: description, UsageText: examples,
			Flags: []cli.Flag{&cli.BoolFlag{Name: "server", Usage: "in a bare repository: the pre-receive hook"}, runnerFlag(runnerUsage)},
			Action: a.action(0, 0, func(c call) (result, error) {
				list, err := runners.Parse(c.StringSlice("runner"))
				if err != nil {
					return nil, err
				}
				hooked, err := run(c, setup.HookOptions{Server: c.Bool("server"), Runners: list})
				return hooksResult{hooked}, err
			}),
		}
	}
	return &cli.Command{
		Name: "hooks", Category: groupSetUp, Usage: "Install or remove the hooks", UsageText: "githarness hooks install",
		Subcommands: []*cli.Command{
			command("install", "Guard this clone's commits and pushes, and its agents' edits",
				"Hooks that are there already, such as husky's, lefthook's and Git LFS's, keep running.", "also set up",
				"githarness hooks install --runner claude\ngitharness hooks install --server",
				func(c call, o setup.HookOptions) (*setup.Hooked, error) { return setup.InstallHooks(c.ctx, c.ws, o) }),
			command("uninstall", "Leave the hooks as they were before", "It removes the git hooks, and what was added to the project's committed files for every runner.\nWith --runner it takes out only that runner's files, and leaves the git hooks.", "take out",
				"githarness hooks uninstall\ngitharness hooks uninstall --runner codex",
				func(c call, o setup.HookOptions) (*setup.Hooked, error) { return setup.UninstallHooks(c.ctx, c.ws, o) }),
		},
	}
}

type hooksResult struct{ *setup.Hooked }

func (r hooksResult) print(p *term.Printer) {
	if r.Git != nil {
		p.Label(term.Green, "installed", "the hooks %s", strings.Join(r.Git.Hooks, ", "))
		if r.Git.Then != "" {
			p.Line("  the hooks in %s are untouched, and run after them", r.Git.Then)
		}
	}
	if r.RemovedGit {
		p.Label(term.Green, "removed", "the git hooks")
	}
	if r.Runners == nil {
		return
	}
	if len(r.Runners.Written) > 0 {
		p.Label(term.Green, "wrote", "%s", strings.Join(r.Runners.Written, ", "))
	}
	if len(r.Runners.Removed) > 0 {
		p.Label(term.Green, "removed", "%s", plain.List(r.Runners.Removed, 20))
	}
	if len(r.Runners.Written)+len(r.Runners.Removed) == 0 {
		p.Line("the runners' files need no change")
	}
	for _, advice := range r.Runners.Advice {
		warn(p, "%s", advice)
	}
}
