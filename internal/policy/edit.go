package policy

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/githarness/githarness/internal/textfile"
)

// Edit rewrites the policy file in a worktree through change, which works on its
// text so that comments survive. The file is left alone unless it is valid both
// before and after. Edit reports whether it wrote.
func Edit(top string, change func(text string, current *Policy) (string, error)) (bool, error) {
	return textfile.Edit(filepath.Join(top, File), func(text string) (string, error) {
		current, err := Parse([]byte(text))
		if err != nil {
			return "", err
		}
		if text, err = change(text, current); err != nil {
			return "", err
		}
		if _, err := Parse([]byte(text)); err != nil {
			return "", fmt.Errorf("the policy was left unchanged, because it would become invalid: %w", err)
		}
		return text, nil
	})
}

// Value spells text as a TOML string, or several as a list.
func Value(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		encoded, _ := toml.Marshal(text) // a string always encodes
		quoted[i] = string(encoded)
	}
	if len(texts) == 1 {
		return quoted[0]
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// SetKey returns the text with a one-line, top-level key set to value.
func SetKey(text, key, value string) string {
	lines, at := strings.Split(text, "\n"), -1
	for s := range statements(text) {
		if s.header {
			break
		}
		if strings.EqualFold(s.at.name(), key) {
			lines[s.number-1] = key + " = " + value
			return strings.Join(lines, "\n")
		}
		if at < 0 {
			at = s.number - 1
		}
	}
	// Before the first key, or else after an opening comment that stands alone.
	if at < 0 {
		at = slices.IndexFunc(lines, func(line string) bool { return !strings.HasPrefix(line, "#") })
		if at < 0 || strings.TrimSpace(lines[at]) != "" {
			at = 0
		}
	}
	return strings.Join(slices.Insert(lines, at, key+" = "+value), "\n")
}

// Append returns the text with a block after it, set off by a blank line.
func Append(text, block string) string {
	if strings.TrimSpace(text) == "" {
		return block
	}
	return strings.TrimRight(text, "\n") + "\n\n" + block
}

// String spells the rule as it would stand in the file.
func (o Owners) String() string {
	text := "[[owners]]\npath  = " + Value(o.Path...) + "\nowner = " + Value(o.Owner...) + "\n"
	if o.Note != "" {
		text += "note  = " + Value(o.Note) + "\n"
	}
	if o.Locked {
		text += "locked = true\n"
	}
	if o.Warn {
		text += "warn  = true\n"
	}
	return text
}
