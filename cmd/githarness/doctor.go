package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/doctor"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Category: groupSetUp, Usage: "Check the set-up, and say how to fix it",
		Description: "It changes nothing, and exits with 1 if a check fails.",
		UsageText:   "githarness doctor",
		Flags:       []cli.Flag{offlineFlag()},
		Action: a.action(0, 0, func(c call) (result, error) {
			report, err := doctor.Examine(c.ctx, c.ws)
			return doctorResult{report}, err
		}),
	}
}

type doctorResult struct{ *doctor.Report }

func (r doctorResult) print(p *term.Printer) {
	styles := map[doctor.Level]term.Style{doctor.OK: term.Green, doctor.Manual: term.Cyan, doctor.Warn: term.Yellow, doctor.Fail: term.Red}
	rows := make([]term.Row, len(r.Findings))
	for i, f := range r.Findings {
		if rows[i] = term.Cells(styles[f.Level].Of(string(f.Level)), term.Dim.Of(f.Check), term.Plain.Of(f.Message)); f.Fix != "" {
			rows[i].More = "fix: " + f.Fix
		}
	}
	p.Table("", rows)
}
