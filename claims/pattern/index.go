package pattern

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Index finds which of many patterns match a path, in time that depends on the
// path and on the patterns that nearly match it, not on how many there are.
// It is not safe for concurrent use.
type Index struct {
	patterns []Pattern
	ids      []int
	lookups  int
	root     *node
}

// scanLookups is how many lookups scan the patterns before the tree is built.
// A hook that asks about a few files is done before a tree would pay for itself.
const scanLookups = 24

// node is a state in a tree of segments that all the patterns share.
type node struct {
	ids      []int // patterns that end here
	children map[string]*node
	deep     *node // follows a globstar
	// Children reached by a glob are filed under its longest literal run, so
	// that a name is tried only against globs that share that run with it.
	heads, tails, middles affixes
}

type affixes struct {
	lengths []int
	globs   map[string][]string
}

// Add files p under id. Several patterns may share an id.
func (x *Index) Add(p Pattern, id int) {
	x.patterns, x.ids, x.root = append(x.patterns, p), append(x.ids, id), nil
}

// Each calls found with the id of each pattern that matches path, in no
// particular order and perhaps more than once.
func (x *Index) Each(path string, found func(id int)) {
	path = norm.NFC.String(path)
	if x.lookups++; x.lookups <= scanLookups {
		for i, p := range x.patterns {
			if slices.ContainsFunc(p.alts, func(alt string) bool { return sameStart(alt, path) && matchPath(alt, path) }) {
				found(x.ids[i])
			}
		}
		return
	}
	if x.root == nil {
		x.build()
	}
	var first, second [16]*node
	states, next := enter(first[:0], x.root), second[:0]
	var deep []*node // globstars stay live for the rest of the path
	for name := range strings.SplitSeq(path, "/") {
		for _, n := range states {
			if n.deep != nil && !slices.Contains(deep, n.deep) {
				deep = append(deep, n.deep)
			}
			next = n.step(name, next)
		}
		for _, n := range deep {
			next = enter(next, n)
		}
		states, next = next, states[:0]
	}
	for _, n := range states {
		for _, id := range n.ids {
			found(id)
		}
	}
}

// Last returns the highest id among the patterns that match path, or -1.
func (x *Index) Last(path string) int {
	last := -1
	x.Each(path, func(id int) { last = max(last, id) })
	return last
}

// enter adds n to states, with the globstars that follow it matching nothing.
func enter(states []*node, n *node) []*node {
	for ; n != nil && !slices.Contains(states, n); n = n.deep {
		states = append(states, n)
	}
	return states
}

func (n *node) step(name string, next []*node) []*node {
	if !strings.ContainsAny(name, wildcards) {
		next = enter(next, n.children[name])
	}
	try := func(globs []string) {
		for _, glob := range globs {
			if matchSegment(glob, name) {
				next = enter(next, n.children[glob])
			}
		}
	}
	for _, size := range n.heads.lengths {
		if size <= len(name) {
			try(n.heads.globs[name[:size]])
		}
	}
	for _, size := range n.tails.lengths {
		if size <= len(name) {
			try(n.tails.globs[name[len(name)-size:]])
		}
	}
	for _, size := range n.middles.lengths {
		for at := 0; at+size <= len(name); at++ {
			try(n.middles.globs[name[at:at+size]])
		}
	}
	return next
}

func (x *Index) build() {
	x.root = &node{}
	for i, p := range x.patterns {
		for _, alt := range p.alts {
			n := x.root
			for segment := range strings.SplitSeq(alt, "/") {
				n = n.child(segment)
			}
			n.ids = append(n.ids, x.ids[i])
		}
	}
}

func (n *node) child(segment string) *node {
	if segment == globstar {
		if n.deep == nil {
			n.deep = &node{}
		}
		return n.deep
	}
	if child := n.children[segment]; child != nil {
		return child
	}
	if n.children == nil {
		n.children = map[string]*node{}
	}
	n.children[segment] = &node{}
	if first := strings.IndexAny(segment, wildcards); first >= 0 {
		head, tail, middle := segment[:first], segment[strings.LastIndexAny(segment, wildcards)+1:], ""
		for run := range strings.FieldsFuncSeq(segment, func(r rune) bool { return r <= rune(single[0]) }) {
			if len(run) > len(middle) {
				middle = run
			}
		}
		switch middle {
		case head:
			n.heads.add(head, segment)
		case tail:
			n.tails.add(tail, segment)
		default:
			n.middles.add(middle[:min(len(middle), 8)], segment)
		}
	}
	return n.children[segment]
}

func (a *affixes) add(run, glob string) {
	if a.globs == nil {
		a.globs = map[string][]string{}
	}
	a.globs[run] = append(a.globs[run], glob)
	if !slices.Contains(a.lengths, len(run)) {
		a.lengths = append(a.lengths, len(run))
	}
}
