// Package harness converts a Repository Harness manifest into entries of the policy,
// keeping its routing: the first route that matches wins, and every validation rule applies.
package harness

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/policy"
)

// Manifest is where the file usually lies.
const Manifest = ".harness/harness.yaml"

// choice is a list of which any or all must hold. The early drafts also had bare lists.
type choice struct{ Any, All []string }

func (c *choice) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind == yaml.SequenceNode {
		return n.Decode(&c.Any)
	}
	type plain choice
	return n.Decode((*plain)(c))
}

type selector struct{ Concerns, Paths, Scopes choice }

type needs struct {
	Required    []string
	Conditional []struct {
		Document, Command string
		When              selector
	}
}

type manifest struct {
	Spec      yaml.Node
	Documents []struct {
		ID, Path, Purpose string
		LoadWhen          []string `yaml:"load_when"`
		Required          bool
	}
	Scopes []struct {
		ID    string
		Paths []string
	}
	Concerns []struct {
		ID, Description string
		Signals         []string
	}
	Commands []struct {
		ID, Run, Description string
		Mutates              bool
		Approval             bool   `yaml:"requires_approval"`
		Dir                  string `yaml:"working_directory"`
		Availability         struct {
			Executables, Platforms []string
			Env                    []string `yaml:"environment_variables"`
		}
	}
	Rules []struct {
		Match    selector
		Commands []string
	} `yaml:"validation_rules"`
	Routes []struct {
		ID, Description     string
		Load, Validate      []string
		Match               selector
		Context, Validation needs
	}
	Rest map[string]yaml.Node `yaml:",inline"`
}

// Convert returns the entries that a manifest amounts to, and what could not be
// carried over. folder is the manifest's own, from the repository's root.
func Convert(text, folder string) (*policy.Policy, []string, error) {
	var top map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &top); err != nil {
		return nil, nil, fault.Input.New("bad_input", "the manifest is not valid YAML: %v", err).Next("correct it there")
	}
	spec := top["spec"].Value
	if !strings.HasPrefix(spec, "repository-harness/") {
		for _, key := range []string{"pipeline", "stages", "kind", "template", "inputSet"} {
			if _, isPipeline := top[key]; isPipeline {
				return nil, nil, fault.Input.New("bad_input", "this is a Harness CI pipeline, not a Repository Harness manifest").Next("there is nothing in it to import")
			}
		}
	}
	if spec != "repository-harness/0.1" && spec != "repository-harness/0.2" {
		return nil, nil, fault.Input.New("bad_input", "the manifest's spec is %q", spec).Next("githarness reads repository-harness/0.1 and 0.2")
	}
	c := converter{advisory: strings.HasSuffix(spec, "0.1")}
	if err := yaml.Unmarshal([]byte(text), &c.manifest); err != nil {
		return nil, nil, fault.Input.New("bad_input", "the manifest does not follow its spec: %v", err).Next("correct it there")
	}
	err := c.convert(folder)
	slices.Sort(c.problems)
	return &c.out, c.problems, err
}

type converter struct {
	manifest
	advisory bool // version 0.1, whose routes have no matching
	out      policy.Policy
	problems []string
	err      error
}

func (c *converter) convert(folder string) error {
	for key := range c.Rest {
		if !slices.Contains([]string{"repository", "entrypoint", "routing"}, key) {
			c.problems = append(c.problems, key+" has no counterpart and was left out")
		}
	}
	for _, concern := range c.Concerns {
		c.out.Concerns = append(c.out.Concerns, policy.Concern{Name: concern.ID, Description: concern.Description, Signals: concern.Signals})
	}
	for _, x := range c.Commands {
		c.out.Commands = append(c.out.Commands, policy.Command{
			Name: x.ID, Run: x.Run, Description: x.Description, Dir: x.Dir, Approval: x.Approval,
			Needs: x.Availability.Executables, Env: x.Availability.Env, Platforms: x.Availability.Platforms,
		})
		if x.Mutates {
			c.problems = append(c.problems, "command "+x.ID+" changes files, so its evidence is for the tree before it ran")
		}
	}
	for _, d := range c.Documents {
		document := policy.Document{Name: d.ID, Path: d.Path, Purpose: d.Purpose, Always: d.Required}
		if c.advisory {
			document.Path = path.Join(folder, d.Path)
		}
		if c.out.Documents = append(c.out.Documents, document); len(d.LoadWhen) > 0 && !d.Required {
			when := policy.Condition{Concerns: c.declare(d.LoadWhen...), Require: []string{d.ID}}
			c.out.Routes = append(c.out.Routes, policy.Route{Name: "load-" + d.ID, Condition: when})
		}
	}
	for _, r := range c.Routes {
		route := policy.Route{Name: r.ID, Description: r.Description, Group: "harness", Condition: c.condition(r.Match)}
		if c.advisory {
			route.Group, route.Concerns = "", c.declare(r.ID)
		}
		route.Require, route.Validate = slices.Concat(r.Load, r.Context.Required), slices.Concat(r.Validate, r.Validation.Required)
		for _, extra := range append(r.Context.Conditional, r.Validation.Conditional...) {
			when := c.condition(extra.When)
			when.Require, when.Validate = strings.Fields(extra.Document), strings.Fields(extra.Command)
			if when.Empty() {
				c.problems = append(c.problems, fmt.Sprintf("route %s: %s has no condition that can be tested, and was left out", r.ID, cmp.Or(extra.Document, extra.Command)))
			} else {
				route.When = append(route.When, when)
			}
		}
		c.out.Routes = append(c.out.Routes, route)
	}
	for i, rule := range c.Rules {
		route := policy.Route{Name: fmt.Sprint("validation-rule-", i+1), Condition: c.condition(rule.Match)}
		route.Validate = rule.Commands
		c.out.Routes = append(c.out.Routes, route)
	}
	return c.err
}

// declare turns free labels into concerns.
func (c *converter) declare(labels ...string) (names []string) {
	for _, label := range labels {
		name := strings.Join(strings.Fields(label), "-")
		if names = append(names, name); !slices.Contains(policy.Names(c.out.Concerns), name) {
			c.out.Concerns = append(c.out.Concerns, policy.Concern{Name: name})
		}
	}
	return names
}

func (c *converter) condition(s selector) policy.Condition {
	when := policy.Condition{Concerns: s.Concerns.Any, AndConcerns: s.Concerns.All}
	groups := []policy.Patterns{s.Paths.Any, c.scopePaths(s.Scopes.Any...)}
	for _, p := range s.Paths.All {
		groups = append(groups, policy.Patterns{p})
	}
	for _, scope := range s.Scopes.All {
		groups = append(groups, c.scopePaths(scope))
	}
	if groups = slices.DeleteFunc(groups, func(g policy.Patterns) bool { return len(g) == 0 }); len(groups) > 0 {
		when.Paths, when.AndPaths = groups[0], groups[1:]
	}
	return when
}

func (c *converter) scopePaths(ids ...string) (paths policy.Patterns) {
	for _, id := range ids {
		found := len(paths)
		for _, scope := range c.Scopes {
			if scope.ID == id {
				paths = append(paths, scope.Paths...)
			}
		}
		if len(paths) == found {
			c.err = fault.Input.New("bad_input", "the manifest has no scope %q with paths", id).Next("correct it there")
		}
	}
	return paths
}
