package porting

import (
	"testing"

	"github.com/githarness/githarness/internal/markdown"
)

// Whatever is read from a table is a rule with a path and an owner.
func FuzzHandKeptFiles(f *testing.F) {
	f.Add("| path | owner |\n|-|-|\n| `a/**` | x, y |\n\n## CLAIM 2026-03-04T09:15Z · agent-x · task-7 · web/**\n")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := markdown.Parse(text)
		if err != nil {
			return
		}
		r := newImported(true)
		r.claimHistory(doc)
		for _, rule := range r.ownershipTable(doc) {
			if len(rule.Path) == 0 || len(rule.Owner) == 0 {
				t.Fatalf("%+v", rule)
			}
		}
	})
}
