package main

import (
	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/internal/claiming"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) releaseCommand() *cli.Command {
	return &cli.Command{
		Name: "release", Category: groupClaim, Usage: "Give up a claim, or part of it", ArgsUsage: "[TASK]",
		Description: "It records the commit. If the work is not on the default branch yet, whoever claims\nthose files next is told so.",
		UsageText:   "githarness release task-114\ngitharness release --path docs\ngitharness release --when-merged",
		Flags: []cli.Flag{
			listFlag("path", "release only `PATH`"),
			listFlag("resource", "release only the resource `NAME`"),
			&cli.BoolFlag{Name: "when-merged", Usage: "keep the paths until the work lands, 7 days at most"},
			&cli.BoolFlag{Name: "all", Usage: "release every claim of this worktree"},
			whyFlag("add `TEXT` to the log"),
		},
		Action: a.action(0, 1, func(c call) (result, error) {
			released, err := claiming.Give(c.ctx, c.ws, claiming.ReleaseOptions{
				Task: c.Args().First(), All: c.Bool("all"), Paths: c.StringSlice("path"), Resources: c.StringSlice("resource"),
				Why: c.String("message"), WhenMerged: c.Bool("when-merged"),
			})
			return releaseResult{released}, err
		}),
	}
}

type releaseResult struct{ *claiming.Released }

func (r releaseResult) print(p *term.Printer) {
	for _, given := range r.Released.Released {
		what := plain.List((&claims.Claim{Paths: given.Paths, Resources: given.Resources}).Holdings(), 5) + " of " + given.Task
		if given.Commit != "" {
			what += " at " + given.Commit.Short()
		}
		if given.WhenMerged {
			p.Label(term.Green, "holding", "%s until it merges, 7 days at most", what)
			continue
		}
		p.Label(term.Green, "released", "%s", what)
		if given.NothingToMerge {
			p.Line("  there was nothing to wait for: that commit changes none of those paths beyond the default branch")
		}
		if given.Unmerged > 0 {
			p.Line("  not merged yet: %s; the next claimant will be told", plain.Count(given.Unmerged, "file"))
		}
		if len(given.Uncommitted) > 0 {
			warn(p, "changes to %s are not committed, and are no longer under a claim", plain.List(given.Uncommitted, 3))
		}
	}
	for _, c := range r.Claims {
		if !c.UntilMerged {
			p.Line("  %s still holds %s", c.Task, plain.List(c.Claim.Holdings(), 5))
		}
	}
}
