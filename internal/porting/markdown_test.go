package porting

import (
	"testing"

	"github.com/githarness/githarness/internal/markdown"
	"github.com/githarness/githarness/internal/policy"
)

// Whatever is read from a table is a rule that the policy accepts. It may have no owner.
func FuzzHandKeptFiles(f *testing.F) {
	f.Add("| path | owner |\n|-|-|\n| `a/**` | x, y |\n\n## CLAIM 2026-03-04T09:15Z · agent-x · task-7 · web/**\n")
	f.Add("path|owner\n-|-\na")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := markdown.Parse(text)
		if err != nil {
			return
		}
		r := newImported(true)
		r.claimHistory(doc)
		for _, rule := range r.ownershipTable(doc) {
			if _, err := policy.Parse([]byte(rule.String())); err != nil || len(rule.Path) == 0 {
				t.Fatalf("%+v", rule)
			}
		}
	})
}
