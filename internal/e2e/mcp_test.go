//go:build unix

package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// mcpClient is a session with the server of one worktree.
type mcpClient struct {
	place
	*sdk.ClientSession
}

func (p place) mcp() mcpClient {
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil)
	session, err := client.Connect(p.t.Context(), &sdk.CommandTransport{Command: p.command("githarness", "mcp")}, nil)
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = session.Close() })
	return mcpClient{p, session}
}

func (c mcpClient) call(fails bool, tool, arguments string) (text string) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		c.t.Fatal(err)
	}
	for _, content := range result.Content {
		text += content.(*sdk.TextContent).Text
	}
	if result.IsError != fails {
		c.t.Fatalf("%s %s: %s", tool, arguments, text)
	}
	return text
}

func TestMCP(t *testing.T) {
	root, first := project(t, true)
	a, b := first.mcp(), clones(root, 1)[0].mcp()
	a.call(false, "claim", `{"paths": ["src"], "why": "the parser"}`)
	contains(t, b.call(true, "claim", `{"paths": ["src/a.go"]}`), "the parser")
	b.call(true, "claim", `{"paths": ["src/a.go"], "take_over": true}`)
	contains(t, b.call(false, "status", `{}`), "src/**")
	contains(t, b.call(false, "status", `{"paths": ["docs"]}`), `"claims":[]`)
	a.call(false, "note", `{"text": "half way"}`)
	a.call(false, "decide", `{"title": "Parse by hand", "why": "errors", "paths": ["src"]}`)
	a.call(false, "remember", `{"name": "tabs", "text": "The lexer needs tabs", "paths": ["src/a.go"]}`)
	contains(t, b.call(false, "brief", `{"paths": ["src"]}`), "half way", "Parse by hand", "tabs")
	contains(t, b.call(false, "context", `{"paths": ["src/a.go"]}`), "Parse by hand")
	contains(t, b.call(false, "decisions", `{"search": "hand"}`), "Parse by hand")
	contains(t, b.call(false, "recall", `{"id": "tabs"}`), "The lexer needs tabs")
	a.call(false, "release", `{}`)
	b.call(false, "claim", `{"paths": ["src/a.go"]}`)
	for tool, err := range a.Tools(t.Context(), nil) {
		if err != nil || slices.Contains([]string{"approve", "override"}, tool.Name) {
			t.Fatal(tool, err)
		}
	}
}
