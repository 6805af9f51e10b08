package secrets_test

import (
	"strings"
	"testing"

	"github.com/githarness/githarness/internal/secrets"
)

// The samples are put together here, so that no scanner finds one in this file.
func TestFind(t *testing.T) {
	x := func(n int) string { return strings.Repeat("A1", n)[:n] }
	for text, want := range map[string]string{
		"key " + "AKIA" + x(16):                          "an AWS access key",
		"ghp_" + x(36):                                   "a GitHub token",
		"github_pat_" + x(60):                            "a GitHub token",
		"TOKEN=glpat-" + x(20):                           "a GitLab token",
		"xoxb-" + "12345-" + x(20):                       "a Slack token",
		"sk-ant-" + "api03-" + x(40):                     "an Anthropic key",
		"sk-proj-" + x(60):                               "an OpenAI key",
		"-----BEGIN OPENSSH " + "PRIVATE KEY-----":       "a private key",
		"eyJ" + x(12) + ".eyJ" + x(20) + "." + x(40):     "a JSON web token",
		"https://deploy:" + x(12) + "@host.invalid/repo": "a URL with a password",
		"https://deploy:${TOKEN}@host.invalid/repo":      "",
		"ssh://git@host.invalid:22/repo":                 "",
		"task-" + x(40) + " and the ghp_ prefix":         "",
	} {
		if got := secrets.Find(text); got != want {
			t.Errorf("Find(%q) = %q, want %q", text, got, want)
		}
	}
}
