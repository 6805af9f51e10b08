package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/journal"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) syncCommand() *cli.Command {
	return &cli.Command{
		Name: "sync", Category: groupMaintain, Usage: "Publish what is queued and fetch the log",
		Description: "It also settles a push whose outcome was unknown, and closes work that has landed.",
		UsageText:   "githarness sync",
		Action: a.action(0, 0, func(c call) (result, error) {
			synced, err := journal.Sync(c.ctx, c.ws)
			return syncResult{synced}, err
		}),
	}
}

type syncResult struct{ *journal.Synced }

func (r syncResult) print(p *term.Printer) {
	if r.Published {
		p.Label(term.Green, "published", "this repository's log on %s", r.Remote)
	}
	if r.Sent > 0 {
		p.Label(term.Green, "published", "%s", plain.Count(r.Sent, "queued event"))
	}
	if r.Landed > 0 {
		p.Label(term.Green, "closed", "the landed work of %s", plain.Count(r.Landed, "task"))
	}
	if r.Remote == "" {
		p.Line("there is no remote; the log lives in this repository")
	} else {
		p.Line("in sync with %s", r.Remote)
	}
}
