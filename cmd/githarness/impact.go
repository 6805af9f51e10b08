package main

import (
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/knowledge"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) impactCommand() *cli.Command {
	return &cli.Command{
		Name: "impact", Category: groupRecord, Usage: "Show what depends on a path, and who would care", ArgsUsage: "PATH",
		Description: "It follows the links of githarness memory link. A module, a decision or a fact works too.",
		UsageText:   "githarness impact shared/contracts/order.proto",
		Flags:       []cli.Flag{&cli.BoolFlag{Name: "mermaid", Usage: "print a Mermaid flowchart"}, offlineFlag()},
		Action: a.action(1, 1, func(c call) (result, error) {
			impact, err := knowledge.ImpactOf(c.ctx, c.ws, c.args[0])
			r := impactResult{Impact: impact, now: a.now()}
			if err == nil && c.Bool("mermaid") {
				r.Chart = impact.Mermaid()
			}
			return r, err
		}),
	}
}

type impactResult struct {
	*knowledge.Impact
	Chart string `json:"mermaid,omitempty"`
	now   time.Time
}

func (r impactResult) print(p *term.Printer) {
	if r.Chart != "" {
		if p.Block("", r.Chart); !r.Fresh {
			p.Line("  %%%% %s", r.Warning(r.now))
		}
		return
	}
	printFreshness(p, r.Freshness, r.now)
	show := func(a knowledge.Affected) {
		var chain []string
		for _, link := range a.Chain {
			chain = append(chain, link.String())
		}
		if a.Depth > len(chain) {
			chain = append(chain, "and "+plain.Count(a.Depth-len(chain), "more link"))
		}
		p.Styled(term.Bold, "%s", a.Node.Label())
		printFields(p, [][2]string{
			{"because", strings.Join(chain, "\n")}, {"owners", plain.List(a.Owners, 10)}, {"held by", plain.List(a.Claims, 10)},
			{"decisions", strings.Join(a.Decisions, "\n")},
		})
	}
	show(r.Subject)
	if p.Line(""); len(r.Dependants) == 0 {
		p.Line("nothing is recorded as depending on it; githarness memory link records that")
	}
	for _, a := range r.Dependants {
		show(a)
	}
}
