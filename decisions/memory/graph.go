package memory

import (
	"cmp"
	"slices"
	"strings"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/claims/pattern"
	"github.com/githarness/githarness/decisions"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
)

// Node is one end of a link: its sort, a colon, and its name.
type Node string

// Sort is what a node is.
type Sort string

// The sorts of node. A path is a pattern as the policy means it.
const (
	PathNode     Sort = "path"
	ModuleNode   Sort = "module"
	DecisionNode Sort = "decision"
	FactNode     Sort = "fact"
)

// Node returns the node of this sort with a name.
func (s Sort) Node(name string) Node { return Node(string(s) + ":" + name) }

// Split returns a node's sort and name, or no sort if it has none that is known.
func (n Node) Split() (Sort, string) {
	sort, name, _ := strings.Cut(string(n), ":")
	if !slices.Contains([]Sort{PathNode, ModuleNode, DecisionNode, FactNode}, Sort(sort)) {
		return "", string(n)
	}
	return Sort(sort), name
}

// Label is the node as people write it.
func (n Node) Label() string { return strings.TrimPrefix(string(n), string(PathNode)+":") }

// Relation is how one node bears on another.
type Relation string

// The relations. A change to To reaches From along the first two.
const (
	DependsOn  Relation = "depends-on"
	Adapts     Relation = "adapts"
	Supersedes Relation = "supersedes"
)

// Link is an edge of the graph.
type Link struct {
	From Node     `json:"from"`
	Rel  Relation `json:"rel"`
	To   Node     `json:"to"`
}

func (l Link) String() string { return l.From.Label() + " " + string(l.Rel) + " " + l.To.Label() }

func (l Link) key() string { return string(l.From) + " " + string(l.Rel) + " " + string(l.To) }

func links() gitstate.Table[Link] { return gitstate.Table[Link]{Name: "links"} }

// Links returns the whole graph, sorted.
func Links(s *gitstate.State) ([]*Link, error) {
	all, err := links().All(s)
	slices.SortFunc(all, func(a, b *Link) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Rel, b.Rel), cmp.Compare(a.To, b.To))
	})
	return all, err
}

type linkData struct {
	decisions.Once
	Link
	Remove bool `json:"remove,omitempty"`
}

// Event returns the event that adds the link, or removes it.
func (l Link) Event(by claims.Actor, remove bool, once decisions.Once) gitstate.Event {
	return gitstate.WithData(by.Event(KindLink, ""), linkData{once, l, remove})
}

// Check refuses a link that is not well formed.
func (l Link) Check() error {
	if !slices.Contains([]Relation{DependsOn, Adapts, Supersedes}, l.Rel) {
		return fault.Input.New("usage", "%q is not a relation", plain.Clip(string(l.Rel), 40)).Next("use depends-on, adapts or supersedes")
	}
	for _, n := range []Node{l.From, l.To} {
		sort, name := n.Split()
		if _, err := pattern.ParseTree(name); sort == "" || sort == PathNode && err != nil || sort != PathNode && claims.CheckName("", name) != nil || l.From == l.To {
			return fault.Input.New("usage", "%q cannot be an end of this link", plain.Clip(n.Label(), 80)).
				Next("link two different paths, modules, decisions or facts")
		}
	}
	return nil
}

func planLink(s *gitstate.State, e gitstate.Event) ([]gitstate.Event, error) {
	data, err := gitstate.DataOf[linkData](e)
	existing, getErr := links().Get(s, data.key())
	if err = cmp.Or(err, getErr, data.Check()); err != nil || (existing == nil) == data.Remove {
		return nil, err
	}
	return data.Plan(s, e)
}

func applyLink(s *gitstate.State, e gitstate.Event) error {
	data, err := gitstate.DataOf[linkData](e)
	if err = cmp.Or(err, data.Check(), data.Apply(s)); data.Remove {
		return cmp.Or(err, links().Delete(s, data.key()))
	}
	return cmp.Or(err, links().Put(s, data.key(), data.Link))
}

func describeLink(e gitstate.Event) string {
	data, _ := gitstate.DataOf[linkData](e)
	if data.Remove {
		return e.Agent + " removes the link " + data.String()
	}
	return e.Agent + " records that " + data.String()
}

// Reach is a node that a change reaches, with the link by which it does.
type Reach struct {
	Link
	// Via is the step before, or nil if the link ends at what is being changed.
	Via *Reach
}

// Dependants returns what depends on start, directly or not, nearest first and
// each once. pathsOf gives a node's paths; nodes whose paths overlap count as
// one another. What supersedes a node is listed, but nothing is reached through it.
func Dependants(all []*Link, start []Node, pathsOf func(Node) []pattern.Pattern) []*Reach {
	byTarget := map[Node][]int{}
	var targets pattern.Set
	for i, l := range all {
		byTarget[l.To] = append(byTarget[l.To], i)
		for _, p := range pathsOf(l.To) {
			targets.Add(p.Fold(), i)
		}
	}
	var reached []*Reach
	seen := map[Node]bool{}
	visit := func(n Node, via *Reach) {
		into := slices.Clone(byTarget[n])
		// A decision or a fact is touched by a change to its paths, but does not change them.
		if sort, _ := n.Split(); sort == PathNode || sort == ModuleNode {
			for _, p := range pathsOf(n) {
				targets.Overlapping(p.Fold(), func(i int, _ string) { into = append(into, i) })
			}
		}
		slices.Sort(into)
		for _, i := range into {
			key := all[i].From
			if all[i].Rel == Supersedes {
				key += "\n" // it may still be reached as a true dependant
			}
			if !seen[key] && !slices.Contains(start, all[i].From) {
				seen[key], reached = true, append(reached, &Reach{*all[i], via})
			}
		}
	}
	for _, n := range start {
		visit(n, nil)
	}
	for i := 0; i < len(reached); i++ {
		if reached[i].Rel != Supersedes {
			visit(reached[i].From, reached[i])
		}
	}
	return reached
}
