package mcp

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/githarness/githarness/decisions/memory"
	"github.com/githarness/githarness/internal/brief"
	"github.com/githarness/githarness/internal/claiming"
	"github.com/githarness/githarness/internal/delivery"
	"github.com/githarness/githarness/internal/journal"
	"github.com/githarness/githarness/internal/knowledge"
	"github.com/githarness/githarness/internal/reading"
	"github.com/githarness/githarness/internal/workspace"
)

type claimInput struct {
	Where
	Paths     []string `json:"paths,omitempty" jsonschema:"files, folders or patterns with * ? ** and {a,b}; they need not exist"`
	Resources []string `json:"resources,omitempty" jsonschema:"named things that are not files, such as db-migrations"`
	Why       string   `json:"why,omitempty" jsonschema:"what you are doing, for whoever is refused"`
	Task      string   `json:"task,omitempty" jsonschema:"the default is this worktree's task"`
	Minutes   int      `json:"minutes,omitempty" jsonschema:"the lease; giving it also renews a claim"`
}

type releaseInput struct {
	Where
	Task       string   `json:"task,omitempty"`
	Paths      []string `json:"paths,omitempty" jsonschema:"release only these"`
	WhenMerged bool     `json:"when_merged,omitempty" jsonschema:"keep the paths until the committed work lands"`
}

type statusInput struct {
	Reading
	Paths []string `json:"paths,omitempty" jsonschema:"only the claims that overlap these"`
}

// mostClaims keeps a result within what a model can take in.
const mostClaims = 100

type statusOutput struct {
	*claiming.Status
	LeftOut int `json:"claims_left_out,omitempty"`
}

type handoffInput struct {
	Where
	delivery.HandoffRequest
}

func (s server) claimTools() {
	tool(s, "claim", "Take paths exclusively before editing them, all or none. A refusal says who holds them and until when; pick other work then.",
		func(ctx context.Context, ws *workspace.Workspace, in claimInput) (delivery.Claimed, error) {
			paths, err := ws.Patterns(ctx, in.Paths)
			if err != nil {
				return delivery.Claimed{}, err
			}
			lease := time.Duration(min(in.Minutes, 1<<20)) * time.Minute
			return delivery.Claim(ctx, ws, claiming.Options{Paths: paths, Resources: in.Resources, Why: in.Why, Task: in.Task, Lease: lease})
		})
	tool(s, "release", "Give up your claim, or part of it, once the work is committed.",
		func(ctx context.Context, ws *workspace.Workspace, in releaseInput) (*claiming.Released, error) {
			return claiming.Give(ctx, ws, claiming.ReleaseOptions{Task: in.Task, Paths: in.Paths, WhenMerged: in.WhenMerged})
		})
	tool(s, "status", "List who holds which paths, what you have lost, and what waits for a person. If fresh is false, claims are unknown, not free. It lists 100 claims at most, yours first; give paths to see the ones that matter.",
		func(ctx context.Context, ws *workspace.Workspace, in statusInput) (statusOutput, error) {
			paths, err := ws.Patterns(ctx, in.Paths)
			if err != nil {
				return statusOutput{}, err
			}
			status, err := claiming.Show(ctx, ws)
			if err != nil {
				return statusOutput{}, err
			}
			return statusOutput{status, status.Narrow(paths, mostClaims)}, nil
		})
	tool(s, "handoff", "Hand your task over, for acceptance or for another agent to continue. Commit first.",
		func(ctx context.Context, ws *workspace.Workspace, in handoffInput) (*delivery.Moved, error) {
			return delivery.Handoff(ctx, ws, in.HandoffRequest)
		})
}

type noteInput struct {
	Where
	Text string `json:"text" jsonschema:"what happened; the log can never forget, so no credentials"`
}

type decideInput struct {
	Where
	Title      string   `json:"title" jsonschema:"what was decided, in one line"`
	Why        string   `json:"why"`
	Rejected   []string `json:"rejected,omitempty" jsonschema:"alternatives that were turned down"`
	Paths      []string `json:"paths,omitempty" jsonschema:"what it binds; the default is the whole repository"`
	Supersedes string   `json:"supersedes,omitempty" jsonschema:"the id of the decision that it replaces"`
}

type rememberInput struct {
	Where
	Name   string   `json:"name" jsonschema:"a short name; an existing one is updated"`
	Text   string   `json:"text"`
	Type   string   `json:"type,omitempty" jsonschema:"user, feedback, project or reference"`
	Paths  []string `json:"paths,omitempty" jsonschema:"the files that it is about; it is marked stale when they change"`
	Source string   `json:"source,omitempty"`
}

func (s server) recordTools() {
	tool(s, "note", "Record progress in the shared log, for whoever continues.",
		func(ctx context.Context, ws *workspace.Workspace, in noteInput) (*journal.Noted, error) {
			return journal.Note(ctx, ws, in.Text, "", nil)
		})
	tool(s, "decide", "Record a decision that binds later work. Superseding somebody else's stays proposed until a person approves it.",
		func(ctx context.Context, ws *workspace.Workspace, in decideInput) (*knowledge.Decided, error) {
			paths, err := ws.Patterns(ctx, in.Paths)
			if err != nil {
				return nil, err
			}
			return knowledge.Decide(ctx, ws, knowledge.DecideOptions{Title: in.Title, Why: in.Why, Rejected: in.Rejected, Paths: paths, Supersedes: in.Supersedes})
		})
	tool(s, "remember", "Keep one fact for later sessions, such as a correction that you were given.",
		func(ctx context.Context, ws *workspace.Workspace, in rememberInput) (*knowledge.Remembered, error) {
			paths, err := ws.Patterns(ctx, in.Paths)
			if err != nil {
				return nil, err
			}
			return knowledge.Remember(ctx, ws, knowledge.RememberOptions{Name: in.Name, Text: in.Text, Type: memory.Type(in.Type), Paths: paths, Source: in.Source})
		})
}

type briefInput struct {
	Reading
	Paths  []string `json:"paths,omitempty" jsonschema:"the default is what you hold"`
	Budget int      `json:"budget,omitempty" jsonschema:"in characters; the default is 8000"`
}

type contextInput struct {
	Reading
	Paths    []string `json:"paths,omitempty" jsonschema:"the default is what you hold and have changed"`
	Concerns []string `json:"concerns,omitempty" jsonschema:"intents that the policy knows, such as security"`
	Role     string   `json:"role,omitempty"`
}

type searchInput struct {
	Reading
	Paths  []string `json:"paths,omitempty" jsonschema:"only those that apply there"`
	Search string   `json:"search,omitempty" jsonschema:"only those with all these words"`
	ID     string   `json:"id,omitempty" jsonschema:"show this one in full: a decision's id or a fact's name"`
}

func (s server) readingTools() {
	tool(s, "brief", "Start here: your claims and tasks, the decisions and facts for your paths, who works where, and the last day's progress.",
		func(ctx context.Context, ws *workspace.Workspace, in briefInput) (text, error) {
			paths, err := ws.Patterns(ctx, in.Paths)
			if err != nil {
				return "", err
			}
			b, err := brief.Write(ctx, ws, paths, cmp.Or(in.Budget, brief.DefaultBudget))
			if err != nil {
				return "", err
			}
			return text(b.Text), nil
		})
	tool(s, "context", "Get the documents, contracts, decisions and facts that work on some paths must follow, and the checks that it owes.",
		func(ctx context.Context, ws *workspace.Workspace, in contextInput) (text, error) {
			paths, err := ws.Patterns(ctx, in.Paths)
			if err != nil {
				return "", err
			}
			b, err := reading.Context(ctx, ws, reading.Request{Paths: paths, Concerns: in.Concerns, Role: in.Role})
			if err != nil {
				return "", err
			}
			lines := append([]string{reading.Render(b.Items), "owed: " + cmp.Or(strings.Join(b.Owed, ", "), "nothing"), b.Warning(ws.Now())}, b.Notices...)
			return text(strings.TrimSpace(strings.Join(append(lines, b.LeftOut...), "\n"))), nil
		})
	tool(s, "decisions", "List the decisions in force, or show one with its reasons and its chain.",
		func(ctx context.Context, ws *workspace.Workspace, in searchInput) (*knowledge.Listed, error) {
			if in.ID != "" {
				in.Paths = []string{in.ID}
			}
			return knowledge.Decisions(ctx, ws, knowledge.Query{Args: in.Paths, Words: in.Search})
		})
	tool(s, "recall", "List the remembered facts, or show one in full. One marked possibly_stale should be checked before it is trusted.",
		func(ctx context.Context, ws *workspace.Workspace, in searchInput) (*knowledge.Facts, error) {
			if in.ID != "" {
				return knowledge.ShowFact(ctx, ws, in.ID)
			}
			return knowledge.ListFacts(ctx, ws, knowledge.Query{Args: in.Paths, Words: in.Search})
		})
}
