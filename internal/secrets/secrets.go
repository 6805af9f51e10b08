// Package secrets recognises well-known credentials, so that they can be kept
// out of a log that cannot forget.
package secrets

import (
	"regexp"
	"strings"
)

// A shape is one vendor's credential format. Its expression is compiled only
// for text that holds the marker, which keeps ordinary writes quick.
type shape struct{ name, marker, expr string }

func shapes() []shape {
	return []shape{
		{"a private key", "PRIVATE KEY", `-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----`},
		{"an AWS access key", "AKIA", `\bAKIA[A-Z0-9]{16}\b`},
		{"an AWS access key", "ASIA", `\bASIA[A-Z0-9]{16}\b`},
		{"an AWS secret key", "_secret_access_key", `aws_secret_access_key\W{1,6}[A-Za-z0-9/+]{40}`},
		{"an AWS secret key", "_SECRET_ACCESS_KEY", `AWS_SECRET_ACCESS_KEY\W{1,6}[A-Za-z0-9/+]{40}`},
		{"a GitHub token", "ghp_", `ghp_[A-Za-z0-9]{30}`},
		{"a GitHub token", "gho_", `gho_[A-Za-z0-9]{30}`},
		{"a GitHub token", "ghu_", `ghu_[A-Za-z0-9]{30}`},
		{"a GitHub token", "ghs_", `ghs_[A-Za-z0-9]{30}`},
		{"a GitHub token", "ghr_", `ghr_[A-Za-z0-9]{30}`},
		{"a GitHub token", "github_pat_", `github_pat_\w{40}`},
		{"a GitLab token", "glpat-", `\bglpat-[\w-]{20}`},
		{"a Slack token", "xox", `\bxox[abeprs]-[0-9][A-Za-z0-9-]{9}`},
		{"a Slack webhook", "hooks.slack.com", `hooks\.slack\.com/services/T\w+/B\w+/\w{20}`},
		{"an Anthropic key", "sk-ant-", `\bsk-ant-[\w-]{24}`},
		{"an OpenAI key", "sk-", `\bsk-((proj|svcacct|admin)-[\w-]{32}|[A-Za-z0-9]{32})`},
		{"a Stripe key", "k_live_", `\b[sr]k_live_[A-Za-z0-9]{16}`},
		{"a Google API key", "AIza", `\bAIza[\w-]{35}`},
		{"an npm token", "npm_", `\bnpm_[A-Za-z0-9]{36}`},
		{"a PyPI token", "pypi-", `\bpypi-AgE[\w-]{40}`},
		{"a Hugging Face token", "hf_", `\bhf_[A-Za-z0-9]{34}`},
		{"a SendGrid key", "SG.", `\bSG\.[\w-]{22}\.[\w-]{43}`},
		{"an Azure storage key", "AccountKey=", `AccountKey=[A-Za-z0-9/+]{86}==`},
		{"an age secret key", "AGE-SECRET-KEY-1", `AGE-SECRET-KEY-1[A-Z0-9]{58}`},
		{"a JSON web token", "eyJ", `\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16}`},
	}
}

// Find names the kind of the first credential in text, as in "a GitHub token",
// or returns "". It never returns the credential itself.
func Find(text string) string {
	for _, s := range shapes() {
		if strings.Contains(text, s.marker) && regexp.MustCompile(s.expr).MatchString(text) {
			return s.name
		}
	}
	if strings.Contains(text, "://") && strings.Contains(text, "@") {
		for _, m := range regexp.MustCompile(`://[^\s/:@"]*:([^\s/@"]+)@`).FindAllStringSubmatch(text, -1) {
			if !placeholder(m[1]) {
				return "a URL with a password"
			}
		}
	}
	return ""
}

// placeholder reports whether a URL's password only marks where one would go.
func placeholder(password string) bool {
	switch strings.ToLower(password) {
	case "pass", "password", "secret", "token", "xxx", "redacted":
		return true
	}
	return strings.ContainsAny(password[:1], "$<{*") || strings.Trim(password, ".…") == ""
}

// RedactURLs removes the user and password from every URL in text.
func RedactURLs(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return regexp.MustCompile(`(?i)(https?://)[^\s/]+@`).ReplaceAllString(text, "$1")
}
