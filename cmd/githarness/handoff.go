package main

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/delivery"
)

func (a *app) handoffCommand() *cli.Command {
	return &cli.Command{
		Name: "handoff", Usage: "Hand a task over, for acceptance or to be continued", ArgsUsage: "[ID]",
		Description: "Without the evidence that is owed it is still recorded, but it exits with 1 and the task\nis needs_evidence.",
		UsageText:   "githarness task handoff -m 'retry is in' --next 'review the backoff' --assume none --risk 'no jitter yet'\ngitharness task handoff --file handoff.json",
		Flags: []cli.Flag{
			whyFlag("a short `TEXT` for people"), listFlag("next", "the one next action, as `TEXT`"),
			listFlag("assume", "an open assumption, as `TEXT`, or none"), listFlag("risk", "an open risk, as `TEXT`, or none"),
			listFlag("check", "a check that was run besides githarness validate, as `TEXT`"),
			&cli.StringFlag{Name: "commit", Usage: "the artifact, a `REV` (default: HEAD)"},
			&cli.StringFlag{Name: "provenance", Usage: "what it was made from, as `TEXT`; its branch and base are recorded anyway"},
			&cli.StringFlag{Name: "to", Usage: "pass the claim to `AGENT`, with no gap"}, costFlag(),
			&cli.StringFlag{Name: "file", Usage: "read it as JSON from `FILE`; - is standard input"},
		},
		Action: a.moving(0, func(c call, id string) (*delivery.Moved, error) {
			var h delivery.HandoffRequest
			if c.IsSet("file") {
				text, err := a.file(c.String("file"))
				if err == nil {
					h, err = delivery.ParseHandoff(text)
				}
				if err != nil {
					return nil, err
				}
			}
			h.Task, h.Commit, h.To = cmp.Or(id, h.Task), cmp.Or(c.String("commit"), h.Commit), cmp.Or(c.String("to"), h.To)
			h.Summary, h.Provenance, h.Cost = cmp.Or(c.String("message"), h.Summary), cmp.Or(c.String("provenance"), h.Provenance), cmp.Or(c.Float64("cost"), h.Cost)
			h.Next = cmp.Or(strings.Join(c.StringSlice("next"), "\n"), h.Next)
			h.Assumptions, h.Risks, h.Checks = append(h.Assumptions, c.StringSlice("assume")...), append(h.Risks, c.StringSlice("risk")...), append(h.Checks, c.StringSlice("check")...)
			return delivery.Handoff(c.ctx, c.ws, h)
		}),
	}
}
