package policy_test

import (
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/policy"
)

const rule = "[[owners]]\npath = \"core\"\nowner = \"a\"\n"

func TestMistakesNameTheLineAndTheFix(t *testing.T) {
	for _, c := range []struct{ text, message, hint string }{
		{rule + "lokced = true\n" + rule, `line 4: unknown key "lokced" in owners`, `"locked"`},
		{rule + "[[owner]]\npath = 'x'\n", `line 4: unknown key "owner"`, `"owners"`},
		{rule + "warn = 'yes'\n" + rule + "warn = true\n", "line 4: owners.warn must be true or false", ""},
		{rule + "\n[[owners]]\npath = 'x'\n", "line 5: this entry of owners has no owner", "add owner"},
		{rule + "remote = 'origin'\n", `line 4: unknown key "remote"`, "above the first"},
		{"[[owners]]\nnote = '''\npath = 1\n'''\nowner = 'a'\npath = 'a/{b'\n", "line 6: pattern", ""},
		{"[[owners]]\npath = '!a'\nowner = 'a'\n", "cannot be negated", "later rule"},
		{"[[owners]]\npath = 'a'\nowner = 'a, b'\n", `line 3: "a, b" cannot be a name`, "as a list"},
		{"[[owners]]\npath = 'a'\nowner = 'shared'\nlocked = true\n", "line 4: a locked rule needs named owners", ""},
		{"[gates]\npeople_marge = true\n", "line 2: unknown key", "people_merge"},
		{"lease = 30\n", "line 1: lease must be a length of time", ""},
		{"\n\nremote = origin\n", "line 3", "syntax"},
		{"a = " + strings.Repeat("[", 100000), "nested", ""},
	} {
		_, err := policy.Parse([]byte(c.text))
		if !fault.Is(err, policy.CodeInvalid) || !strings.Contains(err.Error(), c.message) || !strings.Contains(fault.From(err).Hint, c.hint) {
			t.Errorf("%.80q: got %+v, want %q and %q", c.text, err, c.message, c.hint)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(rule)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for _, text := range []string{
		rule, "\ufeff" + rule, strings.ReplaceAll(rule, "\n", "\r\n"), string(wide),
		"[[Owners]]\nPath = ['/core/']\nOWNER = ['a']", "[owners]\npath = './core'\nowner = 'a'\n",
	} {
		p, err := policy.Parse([]byte(text))
		if err != nil || p.Ownership().Rule("core/x.go").Owners[0] != "a" {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(rule + "[teams]\na = ['b']\n")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := policy.Parse([]byte(text)); err == nil {
			p.Ownership().Rule("core/x.go")
		} else if !fault.Is(err, policy.CodeInvalid) {
			t.Fatalf("an error without its code: %v", err)
		}
	})
}
