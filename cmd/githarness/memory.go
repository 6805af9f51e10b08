package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/decisions/memory"
	"github.com/githarness/githarness/internal/knowledge"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/term"
)

func (a *app) memoryCommand() *cli.Command {
	typeFlag := func(usage string) cli.Flag {
		return &cli.StringFlag{Name: "type", Usage: usage + ": user, feedback, project or reference"}
	}
	return &cli.Command{
		Name: "memory", Category: groupRecord, Usage: "Keep facts, and links between things", UsageText: "githarness memory list",
		Subcommands: []*cli.Command{{
			Name: "add", Usage: "Remember a fact, or update the one of that name", ArgsUsage: "NAME TEXT",
			Description: "With - the text is read from standard input. The fact is shown as possibly stale once\nits paths change.",
			UsageText:   "githarness memory add api-retries 'Never retry a POST' --type feedback --path services/a/fetch.go",
			Flags: []cli.Flag{
				typeFlag("its `TYPE` (default: project)"), listFlag("path", "a `PATH` that it is about"),
				&cli.StringFlag{Name: "source", Usage: "where it comes from, as `TEXT`"},
				&cli.StringFlag{Name: "description", Usage: "one line of `TEXT` for lists (default: the start of the fact)"}, offlineFlag(),
			},
			Action: a.action(2, 2, a.remember),
		}, {
			Name: "list", Usage: "List the facts", ArgsUsage: "[PATH...]", UsageText: "githarness memory list services/a --type feedback",
			Flags: []cli.Flag{typeFlag("only this `TYPE`"), searchFlag(), offlineFlag()},
			Action: a.action(0, unlimited, func(c call) (result, error) {
				facts, err := knowledge.ListFacts(c.ctx, c.ws, knowledge.Query{Args: c.args, Words: c.String("search"), Type: c.String("type")})
				return factsResult{facts, a.now()}, err
			}),
		}, {
			Name: "show", Usage: "Show one fact in full", ArgsUsage: "NAME", UsageText: "githarness memory show api-retries", Flags: []cli.Flag{offlineFlag()},
			Action: a.action(1, 1, func(c call) (result, error) {
				facts, err := knowledge.ShowFact(c.ctx, c.ws, c.args[0])
				return factResult{facts, a.now()}, err
			}),
		}, {
			Name: "forget", Usage: "Stop remembering a fact", ArgsUsage: "NAME", UsageText: "githarness memory forget api-retries -m 'the API is idempotent now'",
			Description: "The log's history still has its text.", Flags: []cli.Flag{whyFlag("say `WHY`"), offlineFlag()},
			Action: a.action(1, 1, func(c call) (result, error) {
				forgotten, err := knowledge.Forget(c.ctx, c.ws, c.args[0], c.String("message"))
				return rememberResult{forgotten, "forgot"}, err
			}),
		}, {
			Name: "link", Usage: "Record that one thing bears on another", ArgsUsage: "A depends-on|adapts|supersedes B",
			Description: "Each end is a path, a module, a decision or a fact. Write path:, module:, decision: or\nfact: before a name that could be more than one.",
			UsageText:   "githarness memory link web depends-on shared/contracts",
			Flags:       []cli.Flag{&cli.BoolFlag{Name: "remove", Usage: "remove the link"}, offlineFlag()},
			Action: a.action(3, 3, func(c call) (result, error) {
				linked, err := knowledge.Link(c.ctx, c.ws, c.args[0], c.args[1], c.args[2], c.Bool("remove"))
				return linkResult{linked, c.Bool("remove")}, err
			}),
		}, {
			Name: "links", Usage: "List the links", UsageText: "githarness memory links", Flags: []cli.Flag{offlineFlag()},
			Action: a.action(0, 0, func(c call) (result, error) {
				links, err := knowledge.Links(c.ctx, c.ws)
				return linksResult{links, a.now()}, err
			}),
		}},
	}
}

func (a *app) remember(c call) (result, error) {
	text, textErr := a.text(c.args[1])
	paths, pathsErr := c.ws.Patterns(c.ctx, c.StringSlice("path"))
	if err := cmp.Or(textErr, pathsErr); err != nil {
		return nil, err
	}
	remembered, err := knowledge.Remember(c.ctx, c.ws, knowledge.RememberOptions{
		Name: c.args[0], Text: text, Description: c.String("description"), Source: c.String("source"), Type: memory.Type(c.String("type")), Paths: paths,
	})
	return rememberResult{remembered, "remembered"}, err
}

type rememberResult struct {
	*knowledge.Remembered
	verb string
}

func (r rememberResult) print(p *term.Printer) {
	if r.Updated {
		r.verb = "updated"
	}
	f := r.Facts[0]
	if printRecorded(p, r.Recorded, r.verb, "%s (%s)", f.Name, f.Type); f.Rival != "" && r.verb == "remembered" {
		warn(p, "somebody wrote %s since this clone last looked, so both are kept; read it, and forget one", f.Rival)
	}
}

type factsResult struct {
	*knowledge.Facts
	now time.Time
}

func (r factsResult) print(p *term.Printer) {
	if printFreshness(p, r.Freshness, r.now); len(r.Facts.Facts) == 0 {
		p.Line("no facts")
	}
	rows := make([]term.Row, len(r.Facts.Facts))
	for i, f := range r.Facts.Facts {
		rows[i] = term.Cells(term.Bold.Of(f.Name), term.Cyan.Of(string(f.Type)), term.Plain.Of(f.Summary))
		rows[i].More = f.Caveats(plain.Ago(f.Time, r.now))
	}
	p.Table("", rows)
}

type factResult factsResult

func (r factResult) print(p *term.Printer) {
	printFreshness(p, r.Freshness, r.now)
	f := r.Facts.Facts[0]
	var links []string
	for _, link := range r.Links {
		links = append(links, link.String())
	}
	p.Styled(term.Bold, "%s", f.Name)
	printFields(p, [][2]string{
		{"type", string(f.Type)}, {"author", f.Author + ", " + plain.Ago(f.Time, r.now)}, {"source", f.Source}, {"paths", strings.Join(f.Paths, ", ")},
		{"links", strings.Join(links, "\n")}, {"caution", f.Caveats(plain.Ago(f.Time, r.now))},
	})
	p.Line("")
	p.Block("  ", f.Text)
}

type linkResult struct {
	*knowledge.Linked
	removed bool
}

func (r linkResult) print(p *term.Printer) {
	verb := "linked"
	if r.removed {
		verb = "unlinked"
	} else if !r.Changed {
		verb = "already linked"
	}
	printRecorded(p, r.Recorded, verb, "%s", r.Link)
}

type linksResult struct {
	*knowledge.LinkList
	now time.Time
}

func (r linksResult) print(p *term.Printer) {
	if printFreshness(p, r.Freshness, r.now); len(r.Links) == 0 {
		p.Line("no links")
	}
	for _, link := range r.Links {
		p.Line("%s", link)
	}
}
