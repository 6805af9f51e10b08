package main

import (
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/claiming"
	"github.com/githarness/githarness/internal/overview"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Category: groupClaim, Usage: "Show who holds what",
		Description: "If the remote does not answer it shows the last view, says so, and exits with 3.",
		UsageText:   "githarness status\ngitharness status --offline --json",
		Flags:       []cli.Flag{offlineFlag(), &cli.BoolFlag{Name: "watch", Usage: "show it again whenever it changes, until Ctrl-C"}},
		Action: a.action(0, 0, func(c call) (result, error) {
			if c.Bool("watch") {
				return nil, a.watch(c)
			}
			status, err := claiming.Show(c.ctx, c.ws)
			return statusResult{status, a.now()}, err
		}),
	}
}

// watch prints the status each time that it reads differently. With --json that is
// one object a line.
func (a *app) watch(c call) error {
	for shown := ""; ; {
		ws, err := c.ws.Elsewhere(c.ctx, "")
		if err != nil {
			return err
		}
		status, err := claiming.Show(c.ctx, ws)
		if ws.Close(); err != nil {
			return err
		}
		var text strings.Builder
		p, r := term.New(&text), statusResult{status, a.now()}
		r.print(p)
		if err = p.Flush(); text.String() != shown {
			if shown, a.result = text.String(), r; a.json {
				err = a.printJSON(nil)
			} else {
				term.Clear(a.stdout)
				err = a.printText(nil)
			}
		}
		if a.result = nil; err != nil {
			return err
		}
		select {
		case <-c.ctx.Done():
			return nil
		case <-time.After(overview.Refresh):
		}
	}
}

type statusResult struct {
	*claiming.Status
	now time.Time
}

func (r statusResult) print(p *term.Printer) {
	printFreshness(p, r.Freshness, r.now)
	for _, w := range r.Waiting {
		p.Label(term.Yellow, "waiting for a person:", "%s; githarness approve %s", w.Text, plain.Shell(w.ID))
	}
	switch {
	case len(r.Claims)+len(r.Expired) > 0:
		printClaims(p, slices.Concat(r.Claims, r.Expired), r.now)
	case r.Fresh:
		p.Line("no claims")
	default:
		p.Line("claims are unknown; there were none when the log was last seen")
	}
	for _, loss := range r.Lost {
		p.Label(term.Red, "lost:", "%s", loss.Text)
	}
	for _, work := range r.Unmerged {
		p.Label(term.Yellow, "unmerged:", "%s", work.Line())
	}
	for _, summary := range r.Unknown {
		p.Label(term.Yellow, "unknown:", "%s; its push may still land, and githarness sync settles it", summary)
	}
	if r.Queued > 0 {
		p.Label(term.Yellow, "queued:", "%s; run githarness sync", plain.Count(r.Queued, "event"))
	}
	if r.Unpublished {
		warn(p, "this log is not on %s yet; the next write, or githarness sync, publishes it", r.Remote)
	}
}

func printClaims(p *term.Printer, infos []claiming.Info, now time.Time) {
	dim := term.Dim.Of
	rows := append(make([]term.Row, 0, len(infos)+1), term.Cells(dim("TASK"), dim("AGENT"), dim("PATHS"), dim("TIME"), dim("WHY")))
	for _, c := range infos {
		agent, left := term.Plain.Of(c.Agent), term.Plain.Of(c.Claim.Remaining(now))
		if c.Mine {
			agent = term.Green.Of(c.Agent + " (you)")
		}
		if !c.Claim.Live(now) {
			left.Style = term.Yellow
		}
		rows = append(rows, term.Cells(term.Bold.Of(c.Task), agent, term.Cyan.Of(plain.List(c.Claim.Holdings(), 4)), left, term.Plain.Of(c.Why)))
	}
	p.Table("", rows)
}
