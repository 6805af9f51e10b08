package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/githarness/githarness/internal/evidence"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/review"
	"github.com/githarness/githarness/internal/term"
	"github.com/githarness/githarness/internal/textfile"
)

func (a *app) reviewCommand() *cli.Command {
	return &cli.Command{
		Name: "review", Category: groupDeliver, Usage: "Put a change or a plan before the review panel",
		Description: "It runs the reviewer command once for each lens, in parallel. With no command set it\nprints the prompts, and --submit takes the answers.",
		UsageText:   "githarness review\ngitharness review --plan PLAN.md\ngitharness review --lens security --submit answer.txt",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "plan", Usage: "review the plan in `FILE`, not the change"},
			listFlag("lens", "only the lens `NAME`"),
			listFlag("submit", "record the answer in `FILE`, given as LENS=FILE or with one --lens; - is standard input"),
			&cli.StringFlag{Name: "command", Usage: "the reviewer `COMMAND` (default: GITHARNESS_REVIEWER, then the policy's)"},
			&cli.StringFlag{Name: "timeout", Usage: "give each lens this `TIME` (default: 10m)"}, offlineFlag(),
		},
		Action: a.action(0, 0, func(c call) (result, error) {
			o, err := a.reviewOptions(c)
			if err != nil {
				return nil, err
			}
			reviewed, err := review.Review(c.ctx, c.ws, o)
			return reviewResult{reviewed}, err
		}),
	}
}

// file reads a text file, or standard input for "-".
func (a *app) file(name string) (string, error) {
	read := textfile.Read
	if name == "-" {
		read = a.text
	}
	text, err := read(name)
	if err == nil && strings.TrimSpace(text) == "" {
		err = fault.Input.New("bad_input", "%s is empty", name).Next("give the file that has the text")
	}
	return text, err
}

func (a *app) reviewOptions(c call) (o review.Options, err error) {
	o = review.Options{Lenses: c.StringSlice("lens"), Command: c.String("command"), Answers: map[string]string{}}
	o.Finished = func(opinion evidence.Opinion, took time.Duration) {
		a.tell(func(p *term.Printer) {
			p.Styled(term.Dim, "%s after %s: %s", opinion.Lens, plain.Span(took), cmp.Or(opinion.Error, "answered"))
		})
	}
	if o.Timeout, err = c.span("timeout"); err == nil && c.IsSet("plan") {
		o.Plan, err = a.file(c.String("plan"))
	}
	for _, given := range c.StringSlice("submit") {
		lens, file, named := strings.Cut(given, "=")
		if !named && len(o.Lenses) != 1 {
			return o, fault.Input.New("usage", "whose answer is %s?", given).Next("write --submit LENS=FILE")
		} else if !named {
			lens, file = o.Lenses[0], given
		}
		answer, fileErr := a.file(file)
		o.Answers[lens], err = answer, cmp.Or(err, fileErr)
	}
	if len(o.Answers) > 0 {
		o.Lenses = nil
	}
	return o, err
}

type reviewResult struct{ *review.Reviewed }

func (r reviewResult) print(p *term.Printer) {
	for _, prompt := range r.Prompts {
		p.Styled(term.Bold, "===== lens: %s =====", prompt.Lens)
		p.Block("", prompt.Text)
		p.Line("")
	}
	if len(r.Prompts) > 0 {
		p.Label(term.Yellow, "not reviewed:", "no reviewer command is set. Put each prompt to a reviewer, then: githarness review --submit LENS=FILE")
		return
	}
	rows := make([]term.Row, len(r.Findings))
	for i, f := range r.Findings {
		severity := term.Dim.Of(string(f.Severity))
		if f.Gates(r.Threshold) {
			severity.Style = term.Red
		}
		rows[i] = term.Cells(severity, term.Plain.Of(fmt.Sprint(f.Confidence, "%")), term.Cyan.Of(f.Where()), term.Plain.Of(f.Issue+" ("+strings.Join(f.Lenses, ", ")+")"))
		if f.Fix != "" {
			rows[i].More = "fix: " + f.Fix
		}
	}
	p.Table("", rows)
	for _, o := range r.Opinions {
		p.Line("%s: %s", o.Lens, cmp.Or(o.Error, o.Verdict))
	}
	if r.Passed {
		printRecorded(p, r.Recorded, "passed", "the review of %s", r.Subject.Short())
	} else if len(r.Pending) > 0 {
		p.Label(term.Yellow, "still to answer:", "%s", strings.Join(r.Pending, ", "))
	}
}
