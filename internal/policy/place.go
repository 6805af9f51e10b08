package policy

import (
	"maps"
	"slices"
	"strings"
)

// place is a path to a value in the file.
type place []hop

type hop struct {
	key   string
	index int // which table of an array
}

func (p place) key(key string) place { return slices.Concat(p, place{{key: key}}) }

func (p place) item(i int) place {
	p = slices.Clone(p)
	p[len(p)-1].index = i
	return p
}

func entry(table string, i int) place { return place{{table, i}} }

func (p place) name() string {
	keys := make([]string, len(p))
	for i, h := range p {
		keys[i] = h.key
	}
	return strings.Join(keys, ".")
}

// line finds the place in the text of a file that parses: the line of its key,
// or else of the nearest table around it.
func (p place) line(text string) int {
	best, bestDepth := 1, 0
	p.scan(text, func(number, depth int) {
		if depth > bestDepth {
			best, bestDepth = number, depth
		}
	})
	return best
}

// scan reports, for each header and key, how many hops it shares with p if it
// lies on the way to p or beneath it.
func (p place) scan(text string, found func(number, depth int)) {
	for s := range statements(text) {
		depth := 0
		for depth < len(p) && depth < len(s.at) && strings.EqualFold(s.at[depth].key, p[depth].key) &&
			(s.at[depth].index == p[depth].index || !s.header && depth == len(s.at)-1) {
			depth++
		}
		if depth == min(len(p), len(s.at)) {
			found(s.number, depth)
		}
	}
}

// statement is a line that opens a table or sets a key.
type statement struct {
	number int
	at     place
	header bool
}

func statements(text string) func(yield func(statement) bool) {
	return func(yield func(statement) bool) {
		var table place
		counts := map[string]int{}
		inString := false
		for i, line := range strings.Split(text, "\n") {
			line = strings.TrimSpace(line)
			wasInString := inString
			if !strings.HasPrefix(line, "#") || inString {
				inString = inString != ((strings.Count(line, `"""`)+strings.Count(line, "'''"))%2 == 1)
			}
			s := statement{number: i + 1, header: strings.HasPrefix(line, "[")}
			key, _, isKey := strings.Cut(line, "=")
			switch {
			case wasInString || strings.HasPrefix(line, "#") || !s.header && !isKey:
				continue
			case s.header:
				name, _, _ := strings.Cut(strings.TrimLeft(line, "["), "]")
				table = dotted(nil, name)
				if strings.HasPrefix(line, "[[") {
					counts[table.name()]++
					maps.DeleteFunc(counts, func(name string, _ int) bool { return strings.HasPrefix(name, table.name()+".") })
				}
				for j := range table {
					table[j].index = max(0, counts[table[:j+1].name()]-1)
				}
				s.at = table
			default:
				s.at = dotted(table, key)
			}
			if !yield(s) {
				return
			}
		}
	}
}

func dotted(p place, key string) place {
	if key = strings.TrimSpace(key); strings.ContainsAny(key, `"'`) && !strings.ContainsAny(strings.Trim(key, `"'`), `"'`) {
		return p.key(strings.Trim(key, `"'`))
	}
	for part := range strings.SplitSeq(key, ".") {
		p = p.key(strings.Trim(part, "\"' \t"))
	}
	return p
}

// Lines returns the line on which each entry of an array of tables starts.
func Lines(text, table string) []int {
	var lines []int
	for s := range statements(text) {
		if s.header && len(s.at) == 1 && strings.EqualFold(s.at[0].key, table) {
			lines = append(lines, s.number)
		}
	}
	return lines
}
