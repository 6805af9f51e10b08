package routing_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/githarness/githarness/internal/policy"
	"github.com/githarness/githarness/internal/routing"
)

type files map[string]string

func (f files) Read(file string) ([]byte, error) {
	if text, ok := f[file]; ok {
		return []byte(text), nil
	}
	return nil, os.ErrNotExist
}

func (f files) Start(file string) (string, error) { return f[file], nil }

func (f files) List(...string) ([]string, error) { return slices.Sorted(maps.Keys(f)), nil }

// world is a random policy, with the selectors that name each file kept apart
// from the code under test.
type world struct {
	policy policy.Policy
	files  files
	named  map[string][]string
}

func randomWorld(r *rand.Rand) world {
	pick := func(items ...string) string { return items[r.IntN(len(items))] }
	w := world{files: files{"CONTEXT.md": "root", "a/CONTEXT.md": "a"}, named: map[string][]string{"CONTEXT.md": {"type:context"}, "a/CONTEXT.md": {"type:context", "folder:a"}}}
	selectors := func() (list []string) {
		for range r.IntN(3) {
			list = append(list, pick("tag:x", "tag:y", "type:guide", "type:context", "folder:a", "folder:b", fmt.Sprint("d", r.IntN(8))))
		}
		return list
	}
	for i := range 8 {
		folder, tag, frontTag, kind := pick("a", "b", "c"), pick("x", "y"), pick("x", "y", "z"), pick("guide", "spec")
		d := policy.Document{Name: fmt.Sprint("d", i), Path: fmt.Sprintf("%s/%d.md", folder, i), Tags: []string{tag}, Type: kind, Always: r.IntN(8) == 0}
		status := pick("draft", "published", "published", "published")
		w.policy.Documents, w.files[d.Path] = append(w.policy.Documents, d), fmt.Sprintf("---\ntags: [%s]\nstatus: %s\n---\n", frontTag, status)
		if status != "draft" {
			w.named[d.Path] = []string{d.Name, "tag:" + tag, "tag:" + frontTag, "type:" + kind, "folder:" + folder}
		}
		condition := func() policy.Condition {
			return policy.Condition{Paths: policy.Patterns{pick("a", "b", "c", "**/*.go")}, Require: selectors()}
		}
		route := policy.Route{Name: d.Name, Group: pick("", "first"), Condition: condition(), When: []policy.Condition{condition()}}
		route.When[0].Concerns = strings.Fields(pick("", "p", "q"))
		w.policy.Routes = append(w.policy.Routes, route)
	}
	w.policy.Roles = []policy.Role{{Name: "role", Include: selectors(), Exclude: selectors()}}
	return w
}

func (w world) choose(paths, concerns []string, role *policy.Role) (chosen []string) {
	choices, _ := routing.NewLibrary(&w.policy, w.files).Choose(routing.FileWork(paths, concerns), role)
	for _, c := range choices {
		chosen = append(chosen, c.Path)
	}
	return chosen
}

func TestARoleGetsOnlyItsSelectionInAnyArgumentOrder(t *testing.T) {
	r, given := rand.New(rand.NewPCG(9, 9)), 0
	for range 1500 {
		w := randomWorld(r)
		role := &w.policy.Roles[0]
		var allowed []string
		for file, names := range w.named {
			among := func(selector string) bool { return slices.Contains(names, selector) }
			if slices.ContainsFunc(role.Include, among) && !slices.ContainsFunc(role.Exclude, among) {
				allowed = append(allowed, file)
			}
		}
		if whole := w.choose(nil, nil, role); !slices.Equal(slices.Sorted(slices.Values(whole)), slices.Sorted(slices.Values(allowed))) {
			t.Fatalf("role %+v gets %v, want %v", role, whole, allowed)
		}
		paths, concerns := []string{"a/x.go", "b/y.txt", "c/z.go"}[r.IntN(3):], []string{"p", "q"}
		for _, file := range w.choose(paths, concerns, role) {
			if given++; !slices.Contains(allowed, file) {
				t.Fatalf("role %+v gets %s", role, file)
			}
		}
		forwards := w.choose(paths, concerns, nil)
		slices.Reverse(paths)
		slices.Reverse(concerns)
		if backwards := w.choose(paths, concerns, nil); !slices.Equal(forwards, backwards) {
			t.Fatalf("%v in one order, %v in the other", forwards, backwards)
		}
	}
	if given < 500 {
		t.Errorf("roles were given only %d documents", given)
	}
}
