package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/journal"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) fsckCommand() *cli.Command {
	return &cli.Command{
		Name: "fsck", Category: groupMaintain, Usage: "Check the log by replaying it",
		Description: "A repair only appends: it joins the histories that this clone can see, and revokes\nthe later of any two claims that overlap.",
		UsageText:   "githarness fsck\ngitharness fsck --repair",
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "repair", Usage: "mend what is found"}},
		Action: a.action(0, 0, func(c call) (result, error) {
			defer a.countEvents(c)()
			checked, err := journal.Fsck(c.ctx, c.ws, c.Bool("repair"))
			return fsckResult{checked}, err
		}),
	}
}

type fsckResult struct{ *journal.Checked }

func (r fsckResult) print(p *term.Printer) {
	for _, problem := range r.Problems {
		if problem.Commit != "" {
			problem.Message = "commit " + problem.Commit.Short() + ": " + problem.Message
		}
		p.Label(term.Red, "damage:", "%s", problem.Message)
	}
	for _, summary := range r.Dropped {
		p.Label(term.Yellow, "dropped:", "%s", summary)
	}
	if len(r.Unbacked) > 0 {
		p.Line("no claim is behind %s; such a branch grants and blocks nothing, and --repair deletes it if the host allows", plain.List(r.Unbacked, 3))
	}
	if r.Unchecked > 0 {
		warn(p, "%s from a newer githarness could not be replayed; upgrade to check them", plain.Count(r.Unchecked, "event"))
	}
	if r.Repaired {
		p.Label(term.Green, "repaired", "the log")
	} else if len(r.Problems) == 0 {
		p.Label(term.Green, "sound:", "%s replayed", plain.Count(r.Events, "event"))
	}
}
