package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/porting"
	"github.com/githarness/githarness/internal/term"
	"github.com/githarness/githarness/internal/workspace"
)

func (a *app) exportCommand() *cli.Command {
	to := func(name, usage, outUsage, example string, run func(context.Context, *workspace.Workspace, string) (*porting.Exported, error)) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, UsageText: "githarness export " + name + " --out " + example,
			Flags: []cli.Flag{&cli.StringFlag{Name: "out", Usage: outUsage}, offlineFlag()},
			Action: a.action(0, 0, func(c call) (result, error) {
				exported, err := run(c.ctx, c.ws, c.String("out"))
				if err == nil && !a.json {
					a.tell(func(p *term.Printer) {
						for _, problem := range exported.Problems {
							warn(p, "%s", problem)
						}
					})
				}
				return exportResult{exported}, err
			}),
		}
	}
	return &cli.Command{
		Name: "export", Category: groupMaintain, Usage: "Write what githarness keeps as plain files", UsageText: "githarness export codeowners",
		Description: "An export never overwrites a file that githarness did not write.",
		Subcommands: []*cli.Command{
			to("codeowners", "Write the ownership map as a CODEOWNERS file", "write to `FILE` (default: standard output)", ".github/CODEOWNERS", porting.ExportCodeowners),
			to("decisions", "Write the decisions as a DECISIONS.md", "write to `FILE`, or - for standard output (default: DECISIONS.md at the root)", "DECISIONS.md", porting.ExportDecisions),
			to("memory", "Write the facts and links as a folder", "write to `DIR` (default: memory at the root)", "memory", porting.ExportMemory),
		},
	}
}

type exportResult struct{ *porting.Exported }

func (r exportResult) print(p *term.Printer) {
	if p.Block("", r.Text); len(r.Written) > 0 {
		p.Label(term.Green, "wrote", "%s", plain.List(r.Written, 5))
	}
}
