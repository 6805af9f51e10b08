package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/internal/knowledge"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
)

func searchFlag() cli.Flag {
	return &cli.StringFlag{Name: "search", Usage: "only those that have all these `WORDS`"}
}

func (a *app) decisionsCommand() *cli.Command {
	return &cli.Command{
		Name: "decisions", Category: groupRecord, Usage: "List the decisions in force, or show one with its chain", ArgsUsage: "[PATH... | ID]",
		UsageText: "githarness decisions services/a\ngitharness decisions --all --search 'retry client'\ngitharness decisions k3v",
		Flags:     []cli.Flag{&cli.BoolFlag{Name: "all", Usage: "also those that are not in force"}, searchFlag(), offlineFlag()},
		Action: a.action(0, unlimited, func(c call) (result, error) {
			listed, err := knowledge.Decisions(c.ctx, c.ws, knowledge.Query{Args: c.args, Words: c.String("search"), All: c.Bool("all")})
			return decisionsResult{listed, a.now()}, err
		}),
	}
}

type decisionsResult struct {
	*knowledge.Listed
	now time.Time
}

func (r decisionsResult) print(p *term.Printer) {
	printFreshness(p, r.Freshness, r.now)
	switch {
	case r.Reasoning != nil:
		r.printOne(p)
	case len(r.Decisions) == 0:
		p.Line("no decisions")
	default:
		printDecisions(p, "", r.Decisions)
	}
	if r.Hidden > 0 {
		p.Styled(term.Dim, "%d more not in force; --all shows them", r.Hidden)
	}
}

func printDecisions(p *term.Printer, indent string, list []*decisions.Decision) {
	rows := make([]term.Row, len(list))
	for i, d := range list {
		status, paths := term.Yellow.Of(string(d.Status)), plain.List(d.Paths, 2)
		if d.Status == decisions.Accepted {
			status.Style = term.Green
		}
		if d.Guard {
			paths = "guards " + paths
		}
		rows[i] = term.Cells(term.Bold.Of(d.ID), status, term.Dim.Of(knowledge.Day(d.Date)), term.Plain.Of(d.Title), term.Cyan.Of(paths))
	}
	p.Table(indent, rows)
}

func (r decisionsResult) printOne(p *term.Printer) {
	d := r.Decisions[0]
	p.Styled(term.Bold, "%s  %s", d.ID, d.Title)
	binds := "binds"
	if d.Guard {
		binds = "guards"
	}
	printFields(p, [][2]string{
		{"status", string(d.Status)}, {"stated as", r.Reasoning.Stated}, {"author", d.Author}, {"date", knowledge.Day(d.Date)}, {"ruled by", d.RuledBy},
		{binds, cmp.Or(strings.Join(d.Paths, ", "), "the whole repository")}, {"amends", strings.Join(r.Reasoning.Amends, ", ")},
		{"source", r.Reasoning.Source}, {"rejected", strings.Join(r.Reasoning.Rejected, "\n")},
	})
	p.Line("")
	if p.Block("  ", r.Reasoning.Why); len(r.Chain) > 1 {
		p.Line("")
		p.Styled(term.Bold, "chain, oldest first")
		printDecisions(p, "  ", r.Chain)
	}
}

// printFields prints names and values, leaving out the empty ones.
func printFields(p *term.Printer, fields [][2]string) {
	var rows []term.Row
	for _, field := range fields {
		if first, more, _ := strings.Cut(field[1], "\n"); field[1] != "" {
			rows = append(rows, term.Row{Cells: []term.Text{term.Dim.Of(field[0]), term.Plain.Of(first)}, More: more})
		}
	}
	p.Table("  ", rows)
}

// printBinding lists the decisions that bind some paths, briefly.
func printBinding(p *term.Printer, list []*decisions.Decision) {
	for _, d := range list[:min(len(list), 10)] {
		p.Label(term.Cyan, "decision:", "%s", knowledge.Line(d))
	}
	if len(list) > 10 {
		p.Line("and %d more; githarness decisions PATH shows them", len(list)-10)
	}
}
