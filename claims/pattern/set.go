package pattern

import (
	"slices"
	"strings"
)

// Set finds which of many patterns overlap another. Two patterns can overlap only
// if the root of one lies at or under that of the other, so each is compared with few.
type Set struct {
	members []member
	sorted  bool
}

type member struct {
	root    string // ends in a slash, unless it is the repository's
	pattern Pattern
	id      int
}

func folder(root string) string { return strings.TrimPrefix(root+"/", "/") }

// Add files p under id. Several patterns may share an id.
func (s *Set) Add(p Pattern, id int) {
	for _, root := range p.Roots() {
		s.members, s.sorted = append(s.members, member{folder(root), p, id}), false
	}
}

// Overlapping calls found for each pattern that overlaps p, perhaps more than
// once, with its id and a path that both match.
func (s *Set) Overlapping(p Pattern, found func(id int, example string)) {
	if !s.sorted {
		slices.SortStableFunc(s.members, func(a, b member) int { return strings.Compare(a.root, b.root) })
		s.sorted = true
	}
	for _, root := range p.Roots() {
		root = folder(root)
		for end := range len(root) + 1 {
			if end > 0 && root[end-1] != '/' {
				continue
			}
			at, _ := slices.BinarySearchFunc(s.members, root[:end], func(m member, key string) int { return strings.Compare(m.root, key) })
			for _, m := range s.members[at:] {
				if m.root != root[:end] && (end < len(root) || !strings.HasPrefix(m.root, root)) {
					break
				}
				if example, ok := Overlap(p, m.pattern); ok {
					found(m.id, example)
				}
			}
		}
	}
}
