// Package runners names the agent runners, and knows what each can do.
package runners

import (
	"slices"

	"github.com/githarness/githarness/internal/boundary"
	"github.com/githarness/githarness/internal/fault"
)

// Runner is an agent runner.
type Runner string

// The runners.
const (
	Claude  Runner = "claude"
	Codex   Runner = "codex"
	Gemini  Runner = "gemini"
	Cursor  Runner = "cursor"
	Copilot Runner = "copilot"
)

// All lists them.
func All() []Runner { return []Runner{Claude, Codex, Gemini, Cursor, Copilot} }

// Parse returns the runners with the given names.
func Parse(names []string) ([]Runner, error) {
	var runners []Runner
	for _, name := range names {
		if runners = append(runners, Runner(name)); !slices.Contains(All(), Runner(name)) {
			return nil, fault.Input.New("usage", "there is no runner named %q", name).Next("use claude, codex, gemini, cursor or copilot")
		}
	}
	return runners, nil
}

// Effect returns what the runner can make of a decision. Told to ask, Codex would
// run the command and Gemini would hang; and only two let a hook spare a prompt.
func (r Runner) Effect(d boundary.Decision) boundary.Decision {
	switch {
	case d == boundary.Ask && (r == Codex || r == Gemini):
		return boundary.Deny
	case d == boundary.Allow && r != Claude && r != Copilot:
		return boundary.Defer
	}
	return d
}
