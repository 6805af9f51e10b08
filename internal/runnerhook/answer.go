package runnerhook

import (
	"encoding/json"
	"strings"

	"github.com/githarness/githarness/internal/boundary"
	"github.com/githarness/githarness/internal/runners"
	"github.com/githarness/githarness/internal/session"
)

// output has the fields of every runner's answer. Each runner gets only its own.
type output struct {
	// Claude Code, Codex and Gemini
	Specific *specific `json:"hookSpecificOutput,omitempty"`
	Decision string    `json:"decision,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	System   string    `json:"systemMessage,omitempty"`
	// Copilot
	permission
	// Cursor
	Permission   boundary.Decision `json:"permission,omitempty"`
	UserMessage  string            `json:"user_message,omitempty"`
	AgentMessage string            `json:"agent_message,omitempty"`
	MoreContext  string            `json:"additional_context,omitempty"`
	FollowUp     string            `json:"followup_message,omitempty"`
}

type permission struct {
	Verdict boundary.Decision `json:"permissionDecision,omitempty"`
	Why     string            `json:"permissionDecisionReason,omitempty"`
	Context string            `json:"additionalContext,omitempty"`
}

type specific struct {
	Event string `json:"hookEventName"`
	permission
}

func answerFor(r runners.Runner, event string, call session.Call, reply session.Reply) []byte {
	switch effect := r.Effect(reply.Decision); {
	case effect == boundary.Defer:
		reply.Decision, reply.Reason = "", ""
	case effect != reply.Decision, effect == boundary.Ask && r == runners.Cursor && event != "beforeShellExecution":
		reply.Decision = boundary.Deny
		reply.Reason += " It needs a person's approval, which this runner cannot ask for: tell the person you work for, who can run it."
	}
	context := strings.TrimSpace(reply.Trouble + "\n\n" + reply.Context)
	takesContext := call.Moment != session.Stop && call.Moment != session.End && call.Moment != session.Compacting && call.Moment != session.Other
	if !takesContext {
		context = ""
	}
	var out output
	switch blocksStop := call.Moment == session.Stop && reply.Decision == boundary.Deny; {
	case r == runners.Cursor && blocksStop:
		out.FollowUp = reply.Reason
	case r == runners.Cursor && call.Mute:
		message := strings.TrimSpace(reply.Reason + "\n" + reply.Trouble)
		out.Permission, out.UserMessage, out.AgentMessage = reply.Decision, message, message
	case r == runners.Cursor:
		out.MoreContext, out.UserMessage = context, reply.Trouble
	case r == runners.Gemini && reply.Decision == boundary.Deny:
		out.Decision, out.Reason, out.System = "deny", reply.Reason, reply.Trouble
	case blocksStop:
		out.Decision, out.Reason = "block", reply.Reason
	case r == runners.Copilot:
		out.permission, out.System = permission{reply.Decision, reply.Reason, context}, reply.Trouble
	default:
		if out.System = reply.Trouble; reply.Decision != "" || context != "" {
			out.Specific = &specific{event, permission{reply.Decision, reply.Reason, context}}
		}
	}
	encoded, _ := json.Marshal(out) // plain structs always encode
	return append(encoded, '\n')
}
