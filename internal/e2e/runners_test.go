//go:build runners

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
)

// client is a real runner, and how a scripted model tells it to use its tools.
type client struct {
	name string
	// start configures it to use the model at url, and returns its command line.
	start func(home place, repo *place, url string) []string
	// steps are the model's replies that write a file, run a command and claim over MCP.
	write func(path string) string
	shell func(command string) string
	claim func(path string) string
	done  string
	// turn reports whether a request is the conversation's, and not a side question.
	turn string
}

func sse(events ...string) (stream string) {
	for _, event := range events {
		stream += "event: " + strings.Split(event, `"`)[3] + "\ndata: " + event + "\n\n"
	}
	return stream
}

// callID stands for a number that differs in each reply.
const callID = "CALL"

func claude() client {
	reply := func(block, delta, stop string) string {
		return sse(`{"type":"message_start","message":{"id":"msg_CALL","type":"message","role":"assistant","model":"m","content":[],"usage":{"input_tokens":1,"output_tokens":1}}}`,
			`{"type":"content_block_start","index":0,"content_block":`+block+`}`, `{"type":"content_block_delta","index":0,"delta":`+delta+`}`,
			`{"type":"content_block_stop","index":0}`, `{"type":"message_delta","delta":{"stop_reason":"`+stop+`"},"usage":{"output_tokens":1}}`, `{"type":"message_stop"}`)
	}
	use := func(name, format, value string) string {
		return reply(`{"type":"tool_use","id":"toolu_CALL","name":"`+name+`","input":{}}`, fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, fmt.Sprintf(format, value)), "tool_use")
	}
	return client{
		name: "claude", turn: `"name":"Bash"`, done: reply(`{"type":"text","text":""}`, `{"type":"text_delta","text":"done"}`, "end_turn"),
		write: func(path string) string { return use("Write", `{"file_path":%q,"content":"new"}`, path) },
		shell: func(command string) string { return use("Bash", `{"command":%q}`, command) },
		claim: func(path string) string { return use("mcp__githarness__claim", `{"paths":[%q]}`, path) },
		start: func(_ place, repo *place, url string) []string {
			repo.env = append(repo.env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY=none", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1")
			return []string{"claude", "-p", "Work", "--permission-mode", "acceptEdits", "--allowedTools", "Bash,mcp__githarness"}
		},
	}
}

func codex() client {
	reply := func(format string, args ...any) string {
		return sse(`{"type":"response.created","response":{"id":"rCALL"}}`, `{"type":"response.output_item.done","item":`+fmt.Sprintf(format, args...)+`}`,
			`{"type":"response.completed","response":{"id":"rCALL"}}`)
	}
	return client{
		name: "codex", turn: "exec_command", done: reply(`{"type":"message","role":"assistant","content":[{"type":"output_text","text":"done"}]}`),
		write: func(path string) string {
			return reply(`{"type":"custom_tool_call","call_id":"cCALL","name":"apply_patch","input":%q}`, "*** Begin Patch\n*** Add File: "+path+"\n+new\n*** End Patch\n")
		},
		shell: func(command string) string {
			return reply(`{"type":"function_call","call_id":"cCALL","name":"exec_command","arguments":%q}`, fmt.Sprintf(`{"cmd":%q}`, command))
		},
		claim: func(path string) string {
			return reply(`{"type":"function_call","call_id":"cCALL","namespace":"mcp__githarness","name":"claim","arguments":%q}`, fmt.Sprintf(`{"paths":[%q]}`, path))
		},
		start: func(home place, repo *place, url string) []string {
			home.write(".codex/config.toml", fmt.Sprintf(`model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
model_providers.mock = {name = "mock", base_url = "%s/v1", wire_api = "responses"}
projects.%q.trust_level = "trusted"
`, url, repo.dir))
			return []string{"codex", "exec", "--dangerously-bypass-hook-trust", "-s", "workspace-write", "Work"}
		},
	}
}

func gemini() client {
	reply := func(format string, args ...any) string {
		return `data: {"candidates":[{"finishReason":"STOP","content":{"role":"model","parts":[` + fmt.Sprintf(format, args...) + "]}}]}\n\n"
	}
	return client{
		name: "gemini", turn: "run_shell_command", done: reply(`{"text":"done"}`),
		write: func(path string) string {
			return reply(`{"functionCall":{"name":"write_file","args":{"file_path":%q,"content":"new"}}}`, path)
		},
		shell: func(command string) string {
			return reply(`{"functionCall":{"name":"run_shell_command","args":{"command":%q}}}`, command)
		},
		claim: func(path string) string {
			return reply(`{"functionCall":{"name":"mcp_githarness_claim","args":{"paths":[%q]}}}`, path)
		},
		start: func(home place, repo *place, url string) []string {
			home.write(".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
				"telemetry": {"enabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`)
			repo.env = append(repo.env, "GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY=none", "GEMINI_CLI_TRUST_WORKSPACE=true")
			return []string{"gemini", "-m", "gemini-2.5-flash", "--approval-mode", "yolo", "-p", "Work"}
		},
	}
}

// model serves the replies in order, and returns what it has been sent.
func model(t *testing.T, c client, replies ...string) (url string, requests func() []string) {
	var mutex sync.Mutex
	var seen []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mutex.Lock()
		defer mutex.Unlock()
		reply := c.done
		if strings.Contains(string(body), c.turn) && !strings.Contains(strings.ToLower(r.URL.Path), "count") {
			if seen = append(seen, string(body)); len(seen) <= len(replies) {
				reply = replies[len(seen)-1]
			}
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, strings.ReplaceAll(reply, callID, fmt.Sprint(len(seen))))
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string { mutex.Lock(); defer mutex.Unlock(); return seen }
}

func TestRunners(t *testing.T) {
	for _, c := range []client{claude(), codex(), gemini()} {
		t.Run(c.name, func(t *testing.T) {
			root, repo := project(t, true)
			repo.sh("githarness hooks install --runner " + c.name + " && git add . && git commit -qm 'Set up the runner' && git push -q")
			other := clones(root, 1)[0]
			other.run("githarness", "claim", "src/held.go", "--agent", "other", "-m", "rewriting the lexer")
			url, requests := model(t, c, c.write(repo.path("src/held.go")), c.write(repo.path("src/free.go")),
				c.shell("git -C . push --force origin HEAD:refs/heads/forced"), c.claim("src/asked.go"))

			cache, _ := os.UserCacheDir() // Codex will not keep its home in the temporary folder
			dir, err := os.MkdirTemp(cache, "githarness-runner-")
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = os.RemoveAll(dir) })
			repo.env = []string{"HOME=" + dir}
			line := c.start(place{t: t, dir: dir}, &repo, url)
			out := repo.run(append([]string{"timeout", "120"}, line...)...)

			sent := requests()
			if len(sent) < 5 {
				t.Fatalf("%d turns:\n%s", len(sent), out)
			}
			contains(t, sent[0], "rewriting the lexer")
			contains(t, sent[1], "githarness refused this edit")
			contains(t, sent[3], "a force-push can destroy")
			repo.sh("test ! -e src/held.go && test -s src/free.go && test -z \"$(git ls-remote origin forced)\"")
			contains(t, other.expect(1, "githarness", "claim", "src/free.go", "--agent", "other"), c.name)
			contains(t, other.expect(1, "githarness", "claim", "src/asked.go", "--agent", "other"), c.name)
		})
	}
}
