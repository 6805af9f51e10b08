package workspace_test

import (
	"testing"

	"github.com/githarness/githarness/internal/workspace"
)

func TestRepositoryName(t *testing.T) {
	for url, want := range map[string]string{
		"https://user@host.invalid/Org/Project.git/": "org/project",
		"git@host.invalid:org/project.git":           "org/project",
		"ssh://git@host.invalid:2222/org/project":    "org/project",
		"https://host.invalid/corp/org/_git/project": "org/project",
		"git@host.invalid:v3/corp/org/project":       "org/project",
		"file:///home/someone/project.git":           "project",
		"../project/.git":                            "project",
		`C:\repos\project.git`:                       "project",
	} {
		if got := workspace.RepositoryName(url); got != want {
			t.Errorf("RepositoryName(%q) = %q, want %q", url, got, want)
		}
	}
}
