package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/ci"
	"github.com/githarness/githarness/internal/pipeline"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) ciCommand() *cli.Command {
	return &cli.Command{
		Name: "ci", Category: groupGuard, Usage: "Judge a pull request or push in GitHub Actions or GitLab CI",
		Description: "It fetches what a shallow checkout lacks and needs only read access. It writes\nannotations and a job summary on GitHub, and " + pipeline.CodeQualityFile + " on GitLab.",
		UsageText:   "githarness ci",
		Action: func(c *cli.Context) error {
			job, err := ci.Detect()
			if err != nil {
				return err
			}
			if job.Skip != "" {
				a.result = message{"nothing to judge: " + job.Skip}
				return nil
			}
			options := a.options(c)
			job.Configure(&options)
			return a.within(c, options, func(c call) (result, error) {
				report, err := ci.Run(c.ctx, c.ws, job)
				if err != nil {
					return nil, err
				}
				annotations, err := ci.Publish(job.Host, report)
				return ciResult{gateResult{Report: report, now: a.now()}, annotations}, err
			})
		},
	}
}

type ciResult struct {
	gateResult
	annotations []string
}

func (r ciResult) print(p *term.Printer) {
	for _, line := range r.annotations {
		p.Line("%s", line)
	}
	r.gateResult.print(p)
}
