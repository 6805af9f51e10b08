package policy

import (
	"fmt"
	"path/filepath"
	"reflect"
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
func (o Owners) String() string { return Table("owners", o) }

// Table spells a struct of the policy as an entry of an array of tables, leaving
// out what is empty unless it is required.
func Table[T any](name string, entry T) string { return table(name, reflect.ValueOf(entry)) }

func table(name string, entry reflect.Value) string {
	keys, required := keysOf(entry.Type())
	var lines [][2]string
	var nested string
	width := 0
	for i, field := range reflect.VisibleFields(entry.Type()) {
		switch value := entry.FieldByIndex(field.Index); {
		case keys[i] == "" || !slices.Contains(required, keys[i]) && (value.IsZero() || value.Kind() == reflect.Slice && value.Len() == 0):
		case value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Struct:
			for _, item := range value.Seq2() {
				nested += "\n" + table(name+"."+keys[i], item)
			}
		default:
			lines, width = append(lines, [2]string{keys[i], spell(value, true)}), max(width, len(keys[i]))
		}
	}
	text := "[[" + name + "]]\n"
	for _, line := range lines {
		text += fmt.Sprintf("%-*s = %s\n", width, line[0], line[1])
	}
	return text + nested
}

// spell writes a value. With lone, a list of one text is written as that text.
func spell(value reflect.Value, lone bool) string {
	switch {
	case value.Kind() == reflect.String:
		return Value(value.String())
	case value.Kind() != reflect.Slice:
		return fmt.Sprint(value.Interface())
	case lone && value.Len() == 1 && value.Index(0).Kind() == reflect.String:
		return spell(value.Index(0), false)
	}
	var items []string
	for _, item := range value.Seq2() {
		items = append(items, spell(item, false))
	}
	return "[" + strings.Join(items, ", ") + "]"
}
