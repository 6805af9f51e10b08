package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// expand returns the brace-free alternatives of text, in order. It stops as
// soon as a limit is passed, so an exponential pattern costs nothing.
func expand(text string) ([]string, error) {
	if !strings.ContainsAny(text, "{}") {
		return []string{text}, nil
	}
	var alts []string
	size := 0
	for todo := []string{text}; len(todo) > 0; {
		next := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		cuts, err := firstChoice(next)
		if err != nil {
			return nil, err
		}
		if cuts == nil {
			alts = append(alts, next)
			size += len(next)
		}
		for i := len(cuts) - 1; i > 0; i-- {
			todo = append(todo, next[:cuts[0]]+next[cuts[i-1]+1:cuts[i]]+next[cuts[len(cuts)-1]+1:])
		}
		if len(alts)+len(todo) > MaxAlternatives || size > maxExpanded {
			return nil, fmt.Errorf("expands to more than %d alternatives or %d bytes; write several patterns",
				MaxAlternatives, maxExpanded)
		}
	}
	return alts, nil
}

// firstChoice returns the offsets of the braces and commas of the leftmost
// group that has a comma, or nil if no group has one.
func firstChoice(text string) ([]int, error) {
	var open [][]int
	var first []int
	for i := 0; i < len(text); i++ {
		switch top := len(open) - 1; text[i] {
		case '\\':
			i++
		case '{':
			open = append(open, []int{i})
		case ',':
			if top >= 0 {
				open[top] = append(open[top], i)
			}
		case '}':
			if top < 0 {
				return nil, errors.New(`has a } without a {; write \} for the character`)
			}
			if group := open[top]; len(group) > 1 && (first == nil || group[0] < first[0]) {
				first = slices.Concat(group, []int{i})
			}
			open = open[:top]
		}
	}
	if len(open) > 0 {
		return nil, errors.New(`has a { without a }; write \{ for the character`)
	}
	return first, nil
}
