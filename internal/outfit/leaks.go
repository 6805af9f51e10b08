package outfit

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/githarness/githarness/internal/boundary"
	"github.com/githarness/githarness/internal/policy"
	"github.com/githarness/githarness/internal/textfile"
)

// Leak is a runner's own rule that lets a gated command run unasked wherever the
// hook does not run.
type Leak struct {
	File, Rule, Command string
}

// Leaks finds such rules in the project's settings.
func Leaks(top string, p *policy.Policy) (leaks []Leak) {
	gated := slices.DeleteFunc(boundary.Rules(p.Boundary), func(r boundary.Rule) bool {
		return r.Decision != boundary.Ask && r.Decision != boundary.Deny || strings.Contains(r.Text, " * ") ||
			boundary.Judge(r.Text, boundary.Rules(p.Boundary), func(string) string { return "" }).Decision == boundary.Allow
	})
	for _, place := range []struct{ file, list, tool string }{
		{".claude/settings.json", "permissions.allow", "Bash"}, {".claude/settings.local.json", "permissions.allow", "Bash"},
		{".gemini/settings.json", "tools.allowed", "run_shell_command"}, {".cursor/cli.json", "permissions.allow", "Shell"},
	} {
		text, _ := textfile.Read(filepath.Join(top, place.file))
		var allowed []string
		if d, err := parseDocument(text); err == nil && d.find(strings.Split(place.list, ".")) != nil {
			d.root.Standardize()
			_ = json.Unmarshal(d.find(strings.Split(place.list, ".")).Pack(), &allowed) // the runner reports a list of the wrong kind
		}
		for _, rule := range allowed {
			inner, isShell := strings.CutPrefix(rule, place.tool)
			inner = strings.Trim(inner, "()")
			prefix, _, open := strings.Cut(strings.Replace(inner, ":", " ", 1), "*")
			open = open || inner == "" || place.tool != "Bash"
			if i := slices.IndexFunc(gated, func(g boundary.Rule) bool {
				return open && strings.HasPrefix(g.Text+" ", prefix) || strings.HasPrefix(prefix+" ", g.Text+" ")
			}); isShell && i >= 0 {
				leaks = append(leaks, Leak{place.file, rule, gated[i].Text})
			}
		}
	}
	files, _ := filepath.Glob(filepath.Join(top, ".codex", "rules", "*.rules"))
	for _, file := range files {
		text, _ := textfile.Read(file)
		for _, m := range regexp.MustCompile(`(?s)prefix_rule\(\s*pattern\s*=\s*\[([^\[\]]*)\]([^)]*)\)`).FindAllStringSubmatch(text, -1) {
			prefix := strings.Join(strings.FieldsFunc(m[1], func(r rune) bool { return strings.ContainsRune("\"', \n\t", r) }), " ") + " "
			i := slices.IndexFunc(gated, func(g boundary.Rule) bool { return strings.HasPrefix(g.Text+" ", prefix) })
			if i >= 0 && !strings.Contains(m[2], "prompt") && !strings.Contains(m[2], "forbidden") {
				leaks = append(leaks, Leak{".codex/rules/" + filepath.Base(file), strings.TrimSpace(prefix), gated[i].Text})
			}
		}
	}
	return leaks
}
