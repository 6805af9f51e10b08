package guard

import (
	"cmp"
	"strings"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/claims/ownership"
	"github.com/githarness/githarness/claims/pattern"
	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/landing"
)

// guarded is the paths that decisions guard.
type guarded struct {
	guards []*decisions.Binding
	index  pattern.Index
}

func (g *gate) guards() (*guarded, error) {
	if g.guarded != nil {
		return g.guarded, nil
	}
	guards, err := decisions.Guards(g.state)
	g.guarded = &guarded{guards: guards}
	for i, guard := range guards {
		for _, p := range claims.Fold(guard.Paths) {
			g.guarded.index.Add(p, i)
		}
	}
	return g.guarded, err
}

// cited returns the decisions that a unit's message cites.
func (g *gate) cited(u unit) []*decisions.Decision {
	var cited []*decisions.Decision
	for _, value := range gitstate.Trailers(u.message, landing.DecisionTrailer) {
		for word := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' || r == ' ' }) {
			if d, err := decisions.Find(g.state, word); err == nil {
				cited = append(cited, d)
			}
		}
	}
	return cited
}

// uncited is how a missing citation counts: it cannot be refused before the
// message is written.
func (u unit) uncited() ownership.Outcome {
	if u.message == "" {
		return ownership.Warn
	}
	return ownership.Refuse
}

// CodeUncited is the code of a change that needs to cite a decision.
const CodeUncited = "needs_decision"

// checkGuards finds the decisions that guard a path and that the unit does not cite.
func (g *gate) checkGuards(u unit, path string) ([]Finding, error) {
	all, err := g.guards()
	if len(all.guards) == 0 {
		return nil, err
	}
	var findings []Finding
	all.index.Each(pattern.FoldPath(path), func(i int) {
		guard := all.guards[i]
		if guard.Satisfied(g.cited(u), u.origin.Authored) {
			return
		}
		d, getErr := decisions.Get(g.state, guard.ID)
		if err = cmp.Or(err, getErr); d != nil {
			findings = append(findings, Finding{
				Outcome: u.uncited(), Code: CodeUncited, Message: path + " is guarded by decision " + d.ID + ": " + d.Title, Details: []string{`"` + d.Summary + `"`},
				Hint: "if the change follows it, commit with --trailer '" + landing.DecisionTrailer + ": " + d.ID + "'; if not, supersede it first",
			})
		}
	})
	return findings, err
}

// listDecisions notes in the report the decisions that bind what was changed.
func (g *gate) listDecisions() (err error) {
	g.report.Decisions, err = decisions.BindingOn(g.state, pattern.Files(g.report.Paths()))
	return err
}
