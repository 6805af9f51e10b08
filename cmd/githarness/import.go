package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/internal/codeowners"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/porting"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) importCommand() *cli.Command {
	from := func(name, usage, description, example string, run func(c call, path string, dryRun bool) (*porting.Imported, error), flags ...cli.Flag) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, Description: description, ArgsUsage: "[PATH]", UsageText: "githarness import " + name + " " + example,
			Flags: append(flags, &cli.BoolFlag{Name: "dry-run", Usage: "say what would happen, and change nothing"}),
			Action: a.action(0, 1, func(c call) (result, error) {
				defer a.countEvents(c)()
				imported, err := run(c, c.Args().First(), c.Bool("dry-run"))
				return importResult{imported}, err
			}),
		}
	}
	return &cli.Command{
		Name: "import", Category: groupMaintain, Usage: "Bring in what you already keep", UsageText: "githarness import codeowners",
		Description: "An import can be repeated without making duplicates, and reports what it cannot carry over.",
		Subcommands: []*cli.Command{
			from("codeowners", "Add a CODEOWNERS file's rules to the policy", "They arrive with warn = true, before the policy's own rules.", ".github/CODEOWNERS",
				func(c call, path string, dryRun bool) (*porting.Imported, error) {
					return porting.ImportCodeowners(c.ctx, c.ws, path, codeowners.Dialect(c.String("dialect")), dryRun)
				}, &cli.StringFlag{Name: "dialect", Usage: "read it as `HOST` does: github or gitlab (default: detected)"}),
			from("adr", "Record a folder of decision records", "It reads the styles of adr-tools, MADR, log4brains and tables.", "docs/decisions",
				func(c call, path string, dryRun bool) (*porting.Imported, error) {
					return porting.ImportADRs(c.ctx, c.ws, path, decisions.Status(c.String("unstated")), dryRun)
				}, &cli.StringFlag{Name: "unstated", Usage: "the `STATUS` of records that state none: accepted or proposed"}),
			from("memory", "Record a folder of fact files", "It reads MEMORY.md and graph.jsonl there too.", "memory",
				func(c call, path string, dryRun bool) (*porting.Imported, error) {
					return porting.ImportMemory(c.ctx, c.ws, path, dryRun)
				}),
			from("harness", "Add a Repository Harness manifest's routing to the policy", "It reads versions 0.1 and 0.2.", ".harness/harness.yaml",
				func(c call, path string, dryRun bool) (*porting.Imported, error) {
					return porting.ImportHarness(c.ws, path, dryRun)
				}),
			from("markdown", "Read a hand-kept file", "It takes an ownership table, dated decisions, or CLAIM and RELEASE headings, which\narrive as history.", "DECISIONS.md",
				func(c call, path string, dryRun bool) (*porting.Imported, error) {
					return porting.ImportMarkdown(c.ctx, c.ws, path, dryRun)
				}),
		},
	}
}

type importResult struct{ *porting.Imported }

func (r importResult) print(p *term.Printer) {
	for _, skipped := range r.Skipped {
		p.Label(term.Dim, "skipped", "%s", skipped)
	}
	for _, problem := range r.Problems {
		warn(p, "%s", problem)
	}
	verb := "imported"
	if r.DryRun {
		verb = "would import"
	}
	for _, count := range r.Counts {
		printRecorded(p, r.Recorded, verb, "%s; %d already there", plain.Count(count.Added, count.What), count.Known)
	}
	for _, file := range r.Written {
		p.Label(term.Green, "wrote", "%s; review and commit it", file)
	}
}
