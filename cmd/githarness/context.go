package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/reading"
	"github.com/githarness/githarness/internal/term"
)

func concernFlag() cli.Flag {
	return listFlag("concern", "declare the concern `NAME`, such as security")
}

func (a *app) contextCommand() *cli.Command {
	return &cli.Command{
		Name: "context", Category: groupContext, Usage: "Print what some work, or a role, should read", ArgsUsage: "[PATH...]",
		Description: "With no arguments it is for this worktree's claims and changes.",
		UsageText:   "githarness context api/orders.go --concern security\ngitharness context --list\ngitharness context --role reviewer --out ../reviewer",
		Flags: []cli.Flag{
			concernFlag(),
			&cli.BoolFlag{Name: "list", Usage: "show each item's size and why it was chosen, not its text"},
			&cli.StringFlag{Name: "role", Usage: "only what the role `NAME` may see; with no paths, all of that"},
			&cli.StringFlag{Name: "out", Usage: "write the files from HEAD, and a manifest, to `DIR`"},
			&cli.StringFlag{Name: "at", Usage: "as it was at `REV`, decisions and facts included"},
			&cli.StringFlag{Name: "log", Usage: "with the log at `COMMIT`, as a manifest names it"},
			&cli.StringFlag{Name: "verify", Usage: "check the written `DIR` against its manifest"},
			offlineFlag(),
		},
		Action: a.action(0, unlimited, func(c call) (result, error) {
			if c.IsSet("verify") {
				verified, err := reading.Verify(c.ctx, c.ws, c.String("verify"))
				return verifyResult{verified}, err
			}
			paths, err := c.ws.Patterns(c.ctx, c.args)
			if err != nil {
				return nil, err
			}
			b, err := reading.Context(c.ctx, c.ws, reading.Request{
				Paths: paths, Concerns: c.StringSlice("concern"), Role: c.String("role"), At: c.String("at"), LogAt: c.String("log"),
				Out: c.String("out"), List: c.Bool("list"),
			})
			if err == nil && !a.json {
				a.tell(func(p *term.Printer) { printContextNotices(p, b, a.now()) })
			}
			return contextResult{b, c.Bool("list")}, err
		}),
	}
}

// printContextNotices goes to standard error, so that the bundle stays the same.
func printContextNotices(p *term.Printer, b *reading.Bundle, now time.Time) {
	if len(b.Notices) == 0 {
		printFreshness(p, b.Freshness, now)
	}
	for _, notice := range b.Notices {
		warn(p, "%s", notice)
	}
	for _, left := range b.LeftOut {
		p.Label(term.Yellow, "left out:", "%s", left)
	}
}

type contextResult struct {
	*reading.Bundle
	list bool
}

func (r contextResult) print(p *term.Printer) {
	switch {
	case r.list:
		rows := make([]term.Row, len(r.Items))
		for i, item := range r.Items {
			rows[i] = term.Cells(term.Dim.Of(string(item.Kind)), term.Bold.Of(item.Name), term.Plain.Of(strconv.Itoa(item.Bytes)+" B"), term.Plain.Of(item.Reason))
		}
		p.Table("", rows)
		p.Line("documents: %d of %d bytes (%d%%)", r.Bytes, r.AllBytes, 100*r.Bytes/max(r.AllBytes, 1))
	case r.Written != "":
		p.Label(term.Green, "wrote", "%s to %s, from commit %s", plain.Count(len(r.Items), "item"), r.Written, r.Commit.Short())
		return
	case len(r.Items) == 0:
		p.Line("nothing to read: no CONTEXT.md, route, decision or fact applies")
	default:
		p.Block("", reading.Render(r.Items))
	}
	if len(r.Owed) > 0 {
		p.Line("")
		p.Label(term.Bold, "owed:", "%s (run githarness validate)", strings.Join(r.Owed, ", "))
	}
}

type verifyResult struct{ *reading.Verified }

func (r verifyResult) print(p *term.Printer) {
	if len(r.Differences) == 0 {
		p.Label(term.Green, "verified", "%s, from commit %s", plain.Count(r.Files, "file"), r.Commit.Short())
	}
}
