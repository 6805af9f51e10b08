// Package codeowners converts between CODEOWNERS files and the ownership map.
package codeowners

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/githarness/githarness/claims/pattern"
	"github.com/githarness/githarness/internal/policy"
)

// Dialect is a host's reading of the file.
type Dialect string

// The dialects.
const (
	GitHub Dialect = "github"
	GitLab Dialect = "gitlab"
)

// entry is one rule of the file.
type entry struct {
	line     int
	section  string
	paths    policy.Patterns
	owners   []string
	exclude  bool
	comments []string
}

type parser struct {
	dialect  Dialect
	header   *regexp.Regexp
	section  string
	defaults []string
	entries  []entry
	problems []string
}

func sectionHeader() *regexp.Regexp {
	return regexp.MustCompile(`^(\^?)\[([^\]]+)\](\[\d+\])?(\s.*)?$`)
}

// Detect tells the dialect from where the file lies and what only GitLab allows.
func Detect(path, text string) Dialect {
	header := sectionHeader()
	if strings.Contains(path, ".github") {
		return GitHub
	}
	for line := range strings.Lines(text) {
		if strings.Contains(path, ".gitlab") || header.MatchString(strings.TrimSpace(line)) {
			return GitLab
		}
	}
	return GitHub
}

func parse(text string, dialect Dialect) *parser {
	p := &parser{dialect: dialect, header: sectionHeader()}
	var comments []string
	for i, line := range strings.Split(text, "\n") {
		switch line = strings.TrimSpace(line); {
		case line == "":
			comments = nil
		case line[0] == '#':
			comments = append(comments, line)
		default:
			p.statement(i+1, line, comments)
			comments = nil
		}
	}
	return p
}

func (p *parser) problem(line int, format string, args ...any) {
	p.problems = append(p.problems, fmt.Sprintf("line %d: ", line)+fmt.Sprintf(format, args...))
}

func (p *parser) statement(number int, line string, comments []string) {
	if m := p.header.FindStringSubmatch(line); m != nil && p.dialect == GitLab {
		p.section, p.defaults = strings.ToLower(m[2]), p.owners(number, strings.Fields(m[4]))
		if m[1] != "" || m[3] != "" {
			p.problem(number, "section %q keeps its owners, but not how many approvals it needs", m[2])
		}
		return
	}
	glob, rest := cutPattern(line)
	if before, comment, found := strings.Cut(rest, "#"); found && p.dialect == GitHub {
		rest, comments = before, append(comments, "#"+comment)
	}
	words := strings.Fields(rest)
	e := entry{line: number, section: p.section, comments: comments, owners: p.owners(number, words)}
	if glob, e.exclude = strings.CutPrefix(glob, "!"); e.exclude && p.dialect == GitHub {
		p.problem(number, "skipped, as GitHub does: it has no ! patterns")
		return
	}
	if len(e.owners) < len(words) && p.dialect == GitHub {
		p.problem(number, "skipped, as GitHub does: an owner must be @user, @org/team or an e-mail address")
		return
	}
	if len(words) == 0 {
		e.owners = p.defaults
	}
	if strings.Contains(glob, "[") {
		p.problem(number, "the brackets in %s are taken literally", glob)
	}
	e.paths = translate(glob, p.dialect)
	for _, text := range e.paths {
		if _, err := pattern.ParseTree(text); err != nil {
			p.problem(number, "skipped: %v", err)
			return
		}
	}
	p.entries = append(p.entries, e)
}

// cutPattern splits a line at the first space that is not escaped.
func cutPattern(line string) (glob, rest string) {
	escaped := false
	for i, r := range line {
		if unicode.IsSpace(r) && !escaped {
			return line[:i], line[i:]
		}
		escaped = r == '\\' && !escaped
	}
	return line, ""
}

func (p *parser) owners(number int, words []string) []string {
	owners := []string{}
	for _, word := range words {
		at := strings.LastIndexByte(word, '@')
		switch {
		case strings.HasPrefix(word, "@@") && p.dialect == GitLab:
			p.problem(number, "the role %s was left out; name its members in [teams]", word)
		case at >= 0 && at < len(word)-1 && strings.Count(word, "@") == 1 && len(word) < 200 && word[0] != '-' &&
			!strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) || strings.ContainsRune(`,;"'`, r) }):
			owners = append(owners, word)
		}
	}
	return owners
}

// translate rewrites a gitignore-style pattern in the policy's language.
func translate(glob string, dialect Dialect) policy.Patterns {
	var text strings.Builder
	for i := 0; i < len(glob); i++ {
		switch c := glob[i : i+1]; {
		case c == `\` && i+1 < len(glob):
			i++
			text.WriteString(pattern.Escape(glob[i : i+1]))
		case c == "*" || c == "?":
			text.WriteString(c)
		default:
			text.WriteString(pattern.Escape(c))
		}
	}
	body, folder := strings.CutSuffix(text.String(), "/")
	body, anchored := strings.CutPrefix(body, "/")
	anchored = anchored || dialect == GitHub && strings.Contains(body, "/")
	if !anchored && !strings.HasPrefix(body+"/", "**/") {
		body = "**/" + body
	}
	if strings.HasPrefix(body, "!") {
		body = "./" + body
	}
	parsed, _ := pattern.Parse(strings.TrimPrefix(body, "./"))
	_, bare := parsed.Literal()
	switch last := body[strings.LastIndexByte(body, '/')+1:]; {
	case body == "**/*" && !folder:
		return policy.Patterns{"**"}
	case folder && last != "**":
		return policy.Patterns{body + "/**"}
	case bare || last == "*" || last == "**":
		return policy.Patterns{body}
	}
	return policy.Patterns{body, body + "/**"} // it may name a folder
}

// sections is the file's own reading: the last match in each section, added up.
type sections struct {
	entries []entry
	index   pattern.Index
}

func newSections(entries []entry) *sections {
	s := &sections{entries: entries}
	for i, e := range entries {
		for _, p := range e.paths.Parse() {
			s.index.Add(p, i)
		}
	}
	return s
}

func (s *sections) owners(path string) []string {
	var matches []int
	s.index.Each(path, func(i int) { matches = append(matches, i) })
	slices.Sort(matches)
	owners := []string{}
	for n, i := range matches {
		e := s.entries[i]
		excluded := slices.ContainsFunc(matches, func(j int) bool { return s.entries[j].section == e.section && s.entries[j].exclude })
		beaten := slices.ContainsFunc(matches[n+1:], func(j int) bool { return s.entries[j].section == e.section })
		for _, owner := range e.owners {
			if !excluded && !beaten && !slices.Contains(owners, owner) {
				owners = append(owners, owner)
			}
		}
	}
	return owners
}
