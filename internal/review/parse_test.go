package review_test

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/githarness/githarness/internal/evidence"
	"github.com/githarness/githarness/internal/review"
)

func TestOneFindingInManyForms(t *testing.T) {
	want := []evidence.Finding{{Severity: evidence.Blocker, Confidence: 90, File: "api/db.go", Line: 42, Issue: "The query drops 5% of rows", Fix: "use a join"}}
	for _, answer := range []string{
		"- BLOCKER (90%) api/db.go:42 - The query drops 5% of rows - Fix: use a join\nVERDICT: BLOCK",
		"Here is my review.\n\n```text\n* [BLOCKER] [90%] api/db.go:42 — The query drops 5% of rows — fix: use a join\n```\n\n**Verdict:** BLOCK\nThanks!",
		"1. **BLOCKER** (confidence: 90%) `api/db.go:42-44` – The query drops 5% of rows. **Fix:** use a join\r\n\r\n## Verdict\r\n\r\n❌ Request changes",
		"• 🔴 Blocker, 90% confidence, ./api/db.go, line 42: The query drops 5% of rows → use a join\nFinal verdict - fail",
		"### Finding 1\n- Severity: blocker\n- Confidence: 0.9\n- File: api/db.go\n- Line: 42\n- Issue: The query drops 5% of rows\n- Fix: use a join\n\nVERDICT=BLOCK",
		"| Severity | Confidence | Where | Issue | Fix |\n|---|---|---|---|---|\n| BLOCKER | 90% | api/db.go:42 | The query drops 5% of rows | use a join |\n\nVERDICT: BLOCK",
		"## Blockers\n\n- api/db.go:42 (90%): The query drops 5% of rows\n  Fix: use a join\n\n## Major\n\nNone.\n\n> VERDICT: BLOCK",
		"Major concerns: none.\n- api/db.go#L42 BLOCKER (90%) The query drops 5% of rows; fix: use a join\nNo MAJOR issues.\nVERDICT: BLOCK",
	} {
		got := review.Parse("lens", answer)
		if len(got.Findings) == 1 {
			got.Findings[0].Issue = strings.TrimSuffix(got.Findings[0].Issue, ".")
		}
		if got.Verdict != "block" || got.Error != "" || !reflect.DeepEqual(got.Findings, want) {
			t.Errorf("%s\ngives %+v", answer, got)
		}
	}
}

func TestWhatIsNeverAPass(t *testing.T) {
	for _, answer := range []string{"", "Looks good to me.", review.Instructions, "VERDICT: PASS or BLOCK", "It is terrible.\nVERDICT: BLOCK", "VERDICT: maybe"} {
		if got := review.Parse("lens", answer); got.Error == "" {
			t.Errorf("%q gives %+v", answer, got)
		}
	}
	for _, answer := range []string{"BLOCKER: the build fails\nVERDICT: PASS", "CRITICAL main.go:3 it leaks 2% of handles\nVERDICT: PASS"} {
		if got := review.Parse("lens", answer); len(got.Findings) != 1 || !got.Findings[0].Gates(100) {
			t.Errorf("%q gives %+v", answer, got)
		}
	}
}

func TestMergingNeverInventsAGate(t *testing.T) {
	merged := evidence.Merge([]evidence.Opinion{
		review.Parse("a", "BLOCKER (50%) x.go:3 the token is logged\nMINOR (99%) x.go:3 a typo in the name"),
		review.Parse("b", "MINOR (95%) x.go:4 token gets logged here"),
	}, 80)
	if len(merged) != 2 || merged[0].Gates(80) || !reflect.DeepEqual(merged[0].Lenses, []string{"a", "b"}) {
		t.Errorf("%+v", merged)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("- **MAJOR** (80%) a/b.go:1 — x — Fix: y\nSeverity: minor\nFile: z\nVERDICT: PASS")
	f.Fuzz(func(t *testing.T, answer string) {
		got := review.Parse("lens", answer)
		if got.Error == "" && !strings.Contains(strings.ToLower(strings.NewReplacer("*", "", "`", "", "\r", "").Replace(answer)), "verdict") {
			t.Fatalf("a verdict from nowhere: %+v", got)
		}
		for _, finding := range got.Findings {
			if finding.Confidence < 0 || finding.Confidence > 100 || finding.Line < 0 || finding.Issue == "" || !utf8.ValidString(finding.Issue+finding.Fix+finding.File) {
				t.Fatalf("%+v", finding)
			}
		}
	})
}
