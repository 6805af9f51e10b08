package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/internal/knowledge"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) decideCommand() *cli.Command {
	return &cli.Command{
		Name: "decide", Category: groupRecord, Usage: "Record a decision", ArgsUsage: "TITLE",
		Description: "A decision is never edited, only superseded. Superseding somebody else's stays\nproposed until a person runs githarness approve.",
		UsageText:   "githarness decide 'Retry in the client' --why 'the server is stateless' --rejected 'a queue' --path services/a",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "why", Usage: "the reason, as `TEXT`; - reads standard input"},
			listFlag("rejected", "an alternative that was turned down, as `TEXT`"),
			listFlag("path", "a `PATH` that it binds (default: all, or those of the one it supersedes)"),
			&cli.BoolFlag{Name: "guard", Usage: "refuse commits to those paths unless they cite it; --guard=false lifts an inherited guard"},
			&cli.StringFlag{Name: "supersedes", Usage: "the `ID` of the decision that it replaces"},
			offlineFlag(),
		},
		Action: a.action(1, 1, func(c call) (result, error) {
			o := knowledge.DecideOptions{Title: c.args[0], Rejected: c.StringSlice("rejected"), Supersedes: c.String("supersedes")}
			if c.IsSet("guard") {
				o.Guard = new(c.Bool("guard"))
			}
			var whyErr, pathsErr error
			o.Why, whyErr = a.text(c.String("why"))
			o.Paths, pathsErr = c.ws.Patterns(c.ctx, c.StringSlice("path"))
			if err := cmp.Or(whyErr, pathsErr); err != nil {
				return nil, err
			}
			decided, err := knowledge.Decide(c.ctx, c.ws, o)
			return decideResult{decided}, err
		}),
	}
}

type decideResult struct{ *knowledge.Decided }

func (r decideResult) print(p *term.Printer) {
	d := r.Decisions[0]
	verbs := map[decisions.Status]string{decisions.Accepted: "decided", decisions.Conflict: "flagged"}
	printRecorded(p, r.Recorded, cmp.Or(verbs[d.Status], string(d.Status)), "%s: %s", d.ID, d.Title)
	switch old := plain.List(d.Supersedes, 3); {
	case d.Status == decisions.Proposed:
		p.Line("  %s stays in force until a person runs: githarness approve %s", old, d.ID)
	case d.Status == decisions.Conflict:
		p.Line("  another decision superseded %s first, and is in force; a person can choose this one: githarness approve %s", old, d.ID)
	case d.Status == decisions.Accepted && old != "":
		p.Line("  it supersedes %s", old)
	}
}
