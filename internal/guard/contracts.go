package guard

import (
	"cmp"
	"slices"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/claims/ownership"
	"github.com/githarness/githarness/claims/pattern"
	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/internal/landing"
	"github.com/githarness/githarness/internal/tasks"
)

// checkTasks refuses a change that its task's state or module does not allow.
// Where a commit belongs to several tasks, the one whose claim covers it decides.
func (g *gate) checkTasks(u unit, path string, v ownership.Verdict) ([]Finding, error) {
	names, err := g.judge.Tasks(u.origin)
	if v.Claim != nil && slices.Contains(names, v.Claim.Task) {
		names = []string{v.Claim.Task}
	}
	var findings []Finding
	for _, name := range names {
		t, getErr := tasks.GetOpen(g.state, name, g.judge.Now)
		if err = cmp.Or(err, getErr); t == nil {
			continue
		}
		// What was done before the task had to stop was done in good standing.
		stopped := t.State.ForbidsWork() && (t.State != tasks.HumanDecisionRequired || u.origin.Authored.Unix() > t.Since.Unix() || u.commit == "")
		if stopped {
			findings = append(findings, Finding{
				Outcome: ownership.Refuse, Code: string(t.State), Message: "task " + t.ID + " is " + string(t.State) + ", so its work is refused",
				Details: slices.DeleteFunc([]string{t.Reason}, func(s string) bool { return s == "" }), Hint: t.Permitted(),
			})
		} else if outside := t.Outside(g.policy, pattern.Files([]string{path})); len(outside) > 0 {
			e := t.ScopeRefusal(outside)
			findings = append(findings, Finding{Outcome: ownership.Refuse, Code: e.Code, Message: e.Message, Hint: e.Hint})
		}
	}
	return findings, err
}

// checkInterfaces wants a change to a module's interface to cite a decision about it.
func (g *gate) checkInterfaces(u unit, path string) []Finding {
	if g.interfaces == nil {
		g.interfaces = &pattern.Index{}
		for i, m := range g.policy.Modules {
			for _, p := range m.Interface.Parse() {
				g.interfaces.Add(p, i)
			}
		}
	}
	i := g.interfaces.Last(path)
	if i < 0 || slices.ContainsFunc(g.cited(u), func(d *decisions.Decision) bool {
		return (d.Status == decisions.Accepted || d.Status == decisions.Superseded) && (len(d.Paths) == 0 || d.Binds(claims.Fold([]string{pattern.Escape(path)})))
	}) {
		return nil
	}
	return []Finding{{
		Outcome: u.uncited(), Code: CodeUncited, Message: path + " is the interface of module " + g.policy.Modules[i].Name + ", which changes only by a decision",
		Hint: "githarness decide TITLE --why TEXT --path " + g.ws.Argument(pattern.Escape(path)) + ", then commit with --trailer '" + landing.DecisionTrailer + ": ID'",
	}}
}
