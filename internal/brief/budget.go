package brief

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// section is a heading with items in order of relevance.
type section struct {
	title string
	// more is the command that shows all the items.
	more string
	// share is how many items it gets before a later section gets any.
	share int
	count int
	// item words one, which may cost reading a file, so only those near the budget are.
	item func(i int) string
	// open says that there may be more items than were counted.
	open bool

	lines []string
	full  bool
}

func listed(title, more string, share int, lines []string) *section {
	return &section{title: title, more: more, share: share, count: len(lines), item: func(i int) string { return lines[i] }}
}

// Omitted is what did not fit.
type Omitted struct {
	Section string `json:"section"`
	Count   int    `json:"count"`
	Command string `json:"command"`
}

func size(s string) int { return utf8.RuneCountInString(s) }

func (s *section) heading() string { return "\n## " + s.title + "\n" }

func (s *section) footer(left int) string {
	count := strconv.Itoa(left)
	if s.open {
		count += "+"
	}
	return "(" + count + " more: " + s.more + ")\n"
}

// fit returns the head and as much of the sections as the budget allows, in
// characters. A section that is cut says how much is missing and how to see it.
func fit(head string, sections []*section, budget int) (string, []Omitted) {
	// Room for saying what was left out is set aside first, as far as it goes.
	left, hidden := budget-size(head), 0
	lastResort := func(n int) string { return "\n(" + strconv.Itoa(n) + " more: githarness brief --budget 50000)\n" }
	var shown []*section
	for _, s := range sections {
		frame := size(s.heading()) + size(s.footer(s.count))
		switch {
		case s.count == 0:
		case hidden == 0 && frame <= left-size(lastResort(1_000_000))-size(s.item(0))*min(1, len(shown)):
			left -= frame
			shown = append(shown, s)
			s.take(1, &left, size(lastResort(1_000_000)))
		default:
			hidden += s.count
		}
	}
	reserve := 0
	if hidden > 0 {
		reserve = size(lastResort(hidden))
	}
	for _, s := range shown {
		s.full = false
		s.take(s.share, &left, reserve)
	}
	for _, s := range shown {
		s.take(s.count, &left, reserve)
	}
	var out strings.Builder
	out.WriteString(head)
	omitted := []Omitted{}
	for _, s := range sections {
		missing := s.count - len(s.lines)
		if missing > 0 {
			omitted = append(omitted, Omitted{s.title, missing, s.more})
		}
		if len(shown) > 0 && shown[0] == s {
			shown = shown[1:]
			if out.WriteString(s.heading() + strings.Join(s.lines, "")); missing > 0 {
				out.WriteString(s.footer(missing))
			}
		}
	}
	if hidden > 0 {
		out.WriteString(lastResort(hidden))
	}
	return out.String(), omitted
}

// take adds items up to most, while they fit.
func (s *section) take(most int, left *int, reserve int) {
	for len(s.lines) < min(most, s.count) && !s.full {
		line := s.item(len(s.lines)) + "\n"
		cost := size(line)
		if len(s.lines) == s.count-1 {
			cost -= size(s.footer(s.count)) // which will not be needed
		}
		if s.full = cost > *left-reserve; !s.full {
			s.lines, *left = append(s.lines, line), *left-cost
		}
	}
}
