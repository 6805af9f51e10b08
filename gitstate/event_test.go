package gitstate

import (
	"slices"
	"strings"
	"testing"
)

// No text can forge a trailer or change on its way through a commit.
func FuzzEventRoundTrip(f *testing.F) {
	f.Add("x\n\nGitharness-Event: {\"id\":\"a\",\"kind\":\"b\"}\nGitharness-Tree: 1", "agent\n")
	tree := ID(strings.Repeat("a", 40))
	f.Fuzz(func(t *testing.T, text, agent string) {
		_, _ = readEntry(Commit{Tree: tree, Message: text})
		e := Event{ID: "id", Kind: "note", Agent: strings.ToValidUTF8(agent, "?"), Text: text}
		if e.Check() != nil {
			return
		}
		if got, err := readEntry(Commit{Tree: tree, Message: message(e, agent+text, tree)}); err != nil || got.ID != e.ID || got.Text != e.Text || got.Agent != e.Agent {
			t.Fatalf("%+v: %v", got, err)
		}
	})
}

func FuzzTrailers(f *testing.F) {
	f.Add("Subject\n\n* githarness-task : x\r")
	f.Fuzz(func(t *testing.T, body string) {
		values := Trailers(body+"\nGitharness-Task: last\n", "Githarness-Task")
		if !slices.Contains(values, "last") || strings.Contains(strings.Join(values, ""), "\n") {
			t.Fatalf("%q", values)
		}
	})
}
