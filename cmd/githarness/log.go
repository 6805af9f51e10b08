package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/journal"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) logCommand() *cli.Command {
	return &cli.Command{
		Name: "log", Category: groupRecord, Usage: "Show the log, newest first",
		UsageText: "githarness log --since 24h --path services/a",
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "n", Usage: "show at most `N` events; 0 is all (default: 20, or all with --since)"},
			&cli.StringFlag{Name: "since", Usage: "only events of the last `TIME`, or since a date such as 2027-01-31"},
			&cli.StringFlag{Name: "task", Usage: "only events of the task `ID`"},
			listFlag("path", "only events about `PATH`"),
			&cli.StringFlag{Name: "by", Usage: "only events by `AGENT`"},
			listFlag("kind", "only events of this `KIND`, such as note"),
			offlineFlag(),
		},
		Action: a.action(0, 0, func(c call) (result, error) {
			f := journal.Filter{Limit: c.Int("n"), Task: c.String("task"), Agent: c.String("by"), Kinds: c.StringSlice("kind")}
			if !c.IsSet("n") && !c.IsSet("since") {
				f.Limit = 20
			}
			var pathsErr, sinceErr error
			f.Paths, pathsErr = c.ws.Patterns(c.ctx, c.StringSlice("path"))
			f.Since, sinceErr = c.since(a.now())
			if err := cmp.Or(pathsErr, sinceErr); err != nil {
				return nil, err
			}
			if f.Limit < 0 {
				return nil, fault.Input.New("usage", "-n cannot be negative").Next("give 0 for all events")
			}
			listing, err := journal.List(c.ctx, c.ws, f)
			return logResult{listing, a.now()}, err
		}),
	}
}

func (c call) since(now time.Time) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.ParseInLocation(layout, c.String("since"), now.Location()); err == nil {
			return t, nil
		}
	}
	d, err := c.span("since")
	if d == 0 {
		return time.Time{}, err
	}
	return now.Add(-d), nil
}

type logResult struct {
	*journal.Listing
	now time.Time
}

func (r logResult) print(p *term.Printer) {
	printFreshness(p, r.Freshness, r.now)
	if len(r.Events) == 0 {
		p.Line("no events match")
	}
	rows := make([]term.Row, len(r.Events))
	for i, e := range r.Events {
		when, text, more := term.Dim.Of(plain.Ago(e.Time, r.now)), e.Summary, ""
		if e.Queued {
			when = term.Yellow.Of("queued")
		}
		if e.Kind == decisions.KindNote {
			text, more, _ = strings.Cut(e.Text, "\n")
			if e.Task != "" {
				text = "on " + e.Task + ": " + text
			}
		} else if text = strings.TrimPrefix(text, e.Agent+" "); !strings.Contains(e.Summary, e.Text) {
			more = e.Text
		}
		rows[i] = term.Row{Cells: []term.Text{when, term.Cyan.Of(e.Kind), term.Bold.Of(e.Agent), term.Plain.Of(text)}, More: more}
	}
	p.Table("", rows)
}
