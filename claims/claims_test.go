package claims_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/claims/pattern"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/fault"
)

func randomRequest(r *rand.Rand) gitstate.Event {
	by := claims.Actor{Agent: fmt.Sprint("agent-", r.IntN(2)), Holder: fmt.Sprint("holder-", r.IntN(3)), Named: r.IntN(2) == 0}
	task := fmt.Sprint("task-", r.IntN(6))
	path, _ := pattern.Parse([]string{"a/**", "a/x.go", "A/X.go", "b/*.go", "b/*.md", "**/x.*", "c"}[r.IntN(7)])
	switch r.IntN(8) {
	case 0:
		return claims.Renewal{By: by, Task: task}.Event()
	case 1:
		return claims.Release{By: by, Task: task}.Event()
	case 2:
		return claims.Release{By: by, Task: task, Paths: []string{path.String()}}.Event()
	}
	return claims.Request{
		By: by, Task: task, Paths: []pattern.Pattern{path}, Resources: []string{"db", "DB", "queue"}[r.IntN(3):][:r.IntN(2)], Why: "why",
		Lease: time.Duration(r.IntN(3)) * time.Hour, Branch: "work", TakeOver: r.IntN(8) == 0, Resume: r.IntN(8) == 0,
	}.Event()
}

func snapshot(t *testing.T, s *gitstate.State) (lines []string) {
	t.Helper()
	all, err := claims.All(s)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range all {
		lines = append(lines, fmt.Sprint(c.Task, c.ID, c.Agent, c.Holder, c.Holdings(), c.Expires))
	}
	return lines
}

// Whatever is asked, claims never overlap, a refusal changes nothing, and the
// events alone give the same state again.
func TestRandomRequestsKeepClaimsExclusive(t *testing.T) {
	rules := gitstate.Rules{Kinds: claims.Kinds(nil)}
	r, now := rand.New(rand.NewPCG(7, 7)), time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	state, replica, kinds := gitstate.NewState(), gitstate.NewState(), map[string]int{}
	for range 4000 {
		now = now.Add(time.Duration(r.IntN(20)) * time.Minute)
		events, err := rules.Decide(state, now, randomRequest(r))
		if err != nil && !fault.Refused.Has(err) {
			t.Fatal(err)
		}
		for _, e := range events {
			if kinds[e.Kind]++; rules.Apply(replica, e) != nil {
				t.Fatalf("%+v does not replay", e)
			}
		}
		if _, err := claims.Audit(state); err != nil {
			t.Fatal(err)
		}
		if got, want := snapshot(t, replica), snapshot(t, state); !reflect.DeepEqual(got, want) {
			t.Fatalf("replay gives %v, want %v", got, want)
		}
	}
	if len(kinds) != 6 {
		t.Errorf("not every kind was reached: %v", kinds)
	}
}

func TestAuditFindsAnOverlap(t *testing.T) {
	state, table := gitstate.NewState(), gitstate.Table[claims.Claim]{Name: "claims"}
	for task, path := range map[string]string{"one": "**/x.go", "two": "src/api/X.*"} {
		if err := table.Put(state, task, claims.Claim{Task: task, Paths: []string{path}}); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := claims.Audit(state); err == nil {
		t.Error("two overlapping claims passed")
	}
}
