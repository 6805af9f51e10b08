package ci

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/githarness/githarness/claims/ownership"
	"github.com/githarness/githarness/internal/guard"
	"github.com/githarness/githarness/internal/knowledge"
	"github.com/githarness/githarness/internal/pipeline"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/policy"
	"github.com/githarness/githarness/internal/textfile"
)

// Publish writes the report where the host looks for it, and returns the lines
// that the job must print for annotations to appear.
func Publish(host pipeline.Host, r *guard.Report) ([]string, error) {
	if host == pipeline.GitLab {
		return nil, textfile.Write(pipeline.CodeQualityFile, codeQuality(r), 0o644)
	}
	defer defuse(r)
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return annotations(r), nil
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err == nil {
		_, err = f.WriteString(summary(r))
		err = cmp.Or(err, f.Close())
	}
	if err != nil {
		return nil, fmt.Errorf("write the job summary: %w", err)
	}
	return annotations(r), nil
}

// defuse keeps the report's own text, which the job prints next, from being taken
// for commands to the runner.
func defuse(r *guard.Report) {
	harmless := strings.NewReplacer("::", ": :", "##[", "# #[").Replace
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Message, f.Hint = harmless(f.Message), harmless(f.Hint)
		for j := range f.Details {
			f.Details[j] = harmless(f.Details[j])
		}
	}
	for i, d := range r.Decisions {
		copied := *d
		copied.Title, copied.Summary, copied.Paths, r.Decisions[i] = harmless(d.Title), harmless(d.Summary), strings.Split(harmless(strings.Join(d.Paths, "\n")), "\n"), &copied
	}
	for i := range r.Notices {
		r.Notices[i] = harmless(r.Notices[i])
	}
}

// GitHub shows this many annotations of each level, and a summary of up to 1 MiB.
const (
	maxAnnotations = 10
	maxRows        = 300
)

func annotations(r *guard.Report) []string {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var lines []string
	shown := map[string]int{}
	for _, f := range r.Findings {
		level := "warning"
		if f.Outcome == ownership.Refuse {
			level = "error"
		}
		properties := "title=" + property.Replace("githarness: "+f.Code)
		if f.Path != "" {
			properties = "file=" + property.Replace(f.Path) + ",line=" + strconv.Itoa(max(f.Line, 1)) + "," + properties
		}
		if shown[level]++; shown[level] <= maxAnnotations {
			lines = append(lines, "::"+level+" "+properties+"::"+message.Replace(f.Text()))
		}
	}
	return lines
}

// markdown keeps text from being read as markup, a link or a mention.
func markdown(text string) string {
	var out strings.Builder
	for _, r := range plain.Line(plain.Clip(text, 400)) {
		if strings.ContainsRune("\\`*_[]<>|&!~$@#:", r) {
			fmt.Fprintf(&out, "&#%d;", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func summary(r *guard.Report) string {
	var out strings.Builder
	verdict := "passed"
	if len(r.Refusals()) > 0 {
		verdict = "refused"
	}
	fmt.Fprintf(&out, "### githarness: %s\n\n%s in %s.\n\n", verdict, plain.Count(len(r.Files), "changed file"), plain.Count(r.Commits, "commit"))
	if len(r.Findings) > 0 {
		out.WriteString("| | Finding | Next |\n|---|---|---|\n")
	}
	for _, f := range r.Findings[:min(len(r.Findings), maxRows)] {
		cell := markdown(f.Message)
		for _, detail := range f.Details[:min(len(f.Details), 3)] {
			cell += "<br>" + markdown(detail)
		}
		fmt.Fprintf(&out, "| %s | %s | %s |\n", f.Outcome, cell, markdown(f.Hint))
	}
	if more := len(r.Findings) - maxRows; more > 0 {
		fmt.Fprintf(&out, "\nAnd %s.\n", plain.Count(more, "more finding"))
	}
	if len(r.Decisions) > 0 {
		out.WriteString("\n#### Decisions that bind these files\n\n")
	}
	for _, d := range r.Decisions[:min(len(r.Decisions), maxRows)] {
		fmt.Fprintf(&out, "- %s\n", markdown(knowledge.Line(d)))
	}
	for _, notice := range r.Notices {
		fmt.Fprintf(&out, "\n%s\n", markdown(notice))
	}
	return out.String()
}

type qualityIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

func codeQuality(r *guard.Report) []byte {
	issues := make([]qualityIssue, len(r.Findings))
	for i, f := range r.Findings {
		sum := sha256.Sum256([]byte(f.Code + "\x00" + f.Path + "\x00" + f.Message))
		issue := qualityIssue{Description: f.Text(), CheckName: "githarness/" + f.Code, Fingerprint: hex.EncodeToString(sum[:16]), Severity: "minor"}
		if f.Outcome == ownership.Refuse {
			issue.Severity = "blocker"
		}
		issue.Location.Path, issue.Location.Lines.Begin = cmp.Or(f.Path, policy.File), max(f.Line, 1)
		issues[i] = issue
	}
	data, _ := json.MarshalIndent(issues, "", "  ") // plain structs always encode
	return append(data, '\n')
}
