package runnerhook_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/githarness/githarness/internal/boundary"
	"github.com/githarness/githarness/internal/runnerhook"
	"github.com/githarness/githarness/internal/runners"
	"github.com/githarness/githarness/internal/session"
	"github.com/githarness/githarness/internal/workspace"
)

const edit = `{"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": "a.go"}}`

func TestAPanicNeitherTrapsNorPassesSilently(t *testing.T) {
	crash := func(context.Context, workspace.Options, session.Call) session.Reply { panic("a fault") }
	for _, runner := range runners.All() {
		for _, payload := range []string{edit, `{"hook_event_name": "Stop"}`} {
			answer := string(runnerhook.Serve(t.Context(), runner, "", strings.NewReader(payload), workspace.Options{}, crash))
			if !json.Valid([]byte(answer)) || !strings.Contains(answer, "it crashed: a fault") || strings.Contains(answer, "deny") || strings.Contains(answer, "block") {
				t.Errorf("%s: %s", runner, answer)
			}
		}
	}
}

func FuzzPayload(f *testing.F) {
	f.Add(edit, "", uint8(0))
	f.Add(`{"sessionId": "s", "toolName": "apply_patch", "toolArgs": "*** Add File: a"}`, "preToolUse", uint8(4))
	f.Fuzz(func(t *testing.T, payload, event string, n uint8) {
		ask := func(context.Context, workspace.Options, session.Call) session.Reply {
			return session.Reply{Decision: boundary.Ask}
		}
		runner := runners.All()[int(n)%len(runners.All())]
		answer := runnerhook.Serve(t.Context(), runner, event, strings.NewReader(payload), workspace.Options{}, ask)
		// Codex runs the command if it is told to ask, and Gemini hangs.
		if !json.Valid(answer) || strings.Contains(string(answer), "it crashed") || runner.Effect(boundary.Ask) != boundary.Ask && strings.Contains(string(answer), `Decision":"ask"`) {
			t.Fatalf("%s: %s", runner, answer)
		}
	})
}
