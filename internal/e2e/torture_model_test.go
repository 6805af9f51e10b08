//go:build torture

package e2e

import (
	"maps"
	"slices"

	"github.com/anishathalye/porcupine"
)

// targets are what is claimed, each with the files that it covers as bits.
func targets() map[string]uint {
	return map[string]uint{"a/": 0b111, "a/x.go": 0b001, "a/y.go": 0b010, "A/z.md": 0b100, "b/": 0b111000, "b/x.go": 0b001000, "b/*.md": 0b100000, "*/x.go": 0b001001}
}

// operation is one command and what it answered.
type operation struct {
	kind string // claim, takeover, renew, release, status, note or decide
	// name is the task, or the text of a note or a decision. It is never used twice.
	name, path string
	short      bool // its lease is one second, so it may have run out at any time
	fault      string

	yes, no bool     // neither is set if the command failed or was killed
	doubt   bool     // it was killed, or said that it did not know
	queued  bool     // it promised to publish later
	listed  []string // the tasks that status showed
	said    string
}

type holdings map[string]*operation

// claimModel is the specification: a set of claims that never overlap.
func claimModel() porcupine.Model {
	covers := targets()
	return porcupine.Model{
		Init:  func() any { return holdings{} },
		Equal: func(a, b any) bool { return maps.Equal(a.(holdings), b.(holdings)) },
		Step: func(state, input, _ any) (bool, any) {
			held, op := maps.Clone(state.(holdings)), input.(*operation)
			switch own := held[op.name]; op.kind {
			case "claim", "takeover":
				blocked, contested := false, false
				for task, other := range held {
					if covers[other.path]&covers[op.path] != 0 {
						blocked, contested = blocked || !other.short, true
						delete(held, task)
					}
				}
				if held[op.name] = op; op.no {
					return contested && op.kind == "claim", state
				}
				return !blocked || op.kind == "takeover", held
			case "renew":
				return op.yes == (own != nil), state
			case "release":
				delete(held, op.name)
				return op.yes == (own != nil), held
			case "status":
				for task, claim := range held {
					if !claim.short && !slices.Contains(op.listed, task) {
						return false, state
					}
				}
				return !slices.ContainsFunc(op.listed, func(task string) bool { return held[task] == nil }), state
			}
			return true, state
		},
	}
}
