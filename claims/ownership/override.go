package ownership

import (
	"cmp"
	"fmt"
	"time"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
)

// KindOverride lets a branch past every rule, on the record.
const KindOverride = "override"

// An override covers the commits authored before it ends, so a branch name that
// is used again later starts clean. It is forgotten a month after that.
const (
	DefaultOverride = 24 * time.Hour
	overrideKept    = 30 * 24 * time.Hour
)

// Override is a logged exception for one branch.
type Override struct {
	Branch string    `json:"branch"`
	Agent  string    `json:"agent"`
	Why    string    `json:"why"`
	Until  time.Time `json:"until"`
}

func overrides() gitstate.Table[Override] { return gitstate.Table[Override]{Name: "overrides"} }

// OverrideOf returns a branch's override, or nil.
func OverrideOf(s *gitstate.State, branch string) (*Override, error) {
	return overrides().Get(s, branch)
}

type overrideData struct {
	Branch  string `json:"branch"`
	Seconds int64  `json:"seconds,omitempty"` // 0 withdraws it
}

// OverrideEvent asks for an override that lasts for d, or withdraws one if d is 0.
func OverrideEvent(by claims.Actor, branch, why string, d time.Duration) gitstate.Event {
	e := by.Event(KindOverride, "")
	e.Text = why
	return gitstate.WithData(e, overrideData{branch, int64((d + time.Second - 1) / time.Second)})
}

// Kinds returns the rules for overrides.
func Kinds() map[string]gitstate.Kind {
	return map[string]gitstate.Kind{KindOverride: {Apply: applyOverride, Describe: func(e gitstate.Event) string {
		data, _ := gitstate.DataOf[overrideData](e)
		if data.Seconds == 0 {
			return fmt.Sprintf("%s withdraws the override of branch %s", e.Agent, data.Branch)
		}
		return fmt.Sprintf("%s lets branch %s past the gates for %s", e.Agent, data.Branch, plain.Span(time.Duration(data.Seconds)*time.Second))
	}}}
}

func applyOverride(s *gitstate.State, e gitstate.Event) error {
	data, err := gitstate.DataOf[overrideData](e)
	all, allErr := overrides().All(s)
	if err = cmp.Or(err, allErr, claims.CheckName("a branch", data.Branch)); err != nil {
		return err
	}
	switch existing, _ := OverrideOf(s, data.Branch); {
	case e.Text == "":
		return fault.Input.New("usage", "an override needs a reason").Next("add -m WHY; it goes on the record")
	case data.Seconds < 0 || data.Seconds > int64(claims.MaxLease/time.Second):
		return fault.Input.New("usage", "an override lasts %s at most", plain.Span(claims.MaxLease)).Next("give a shorter --for")
	case data.Seconds == 0 && existing == nil:
		return fault.Refused.New("not_found", "branch %s has no override", data.Branch).Next("githarness log --kind override lists them")
	case data.Seconds == 0:
		return overrides().Delete(s, data.Branch)
	}
	for _, old := range all {
		if e.Time.Sub(old.Until) > overrideKept {
			err = cmp.Or(err, overrides().Delete(s, old.Branch))
		}
	}
	until := e.Time.Add(time.Duration(data.Seconds) * time.Second)
	return cmp.Or(err, overrides().Put(s, data.Branch, Override{data.Branch, e.Agent, plain.Clip(e.Text, 200), until}))
}
