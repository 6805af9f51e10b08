package plain_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/githarness/githarness/internal/plain"
)

func TestSpan(t *testing.T) {
	for text, want := range map[string]string{"45s": "45s", "59.7s": "1m", "38m10s": "38m", "59m45s": "1h", "80m": "1h20m", "47h59m50s": "2d", "75h": "3d3h"} {
		d, _ := time.ParseDuration(text)
		if got := plain.Span(d); got != want {
			t.Errorf("Span(%s) = %s, want %s", text, got, want)
		}
		if _, err := plain.ParseSpan(want); err != nil {
			t.Errorf("a span that is shown cannot be typed: %v", err)
		}
	}
}

func FuzzEscaping(f *testing.F) {
	f.Add("a\x1b[2J\u009b\u202e\xff\r\n\t")
	f.Fuzz(func(t *testing.T, text string) {
		encoded, _ := json.Marshal(text)
		for _, safe := range []string{plain.Line(text), string(plain.JSON(encoded)), strings.NewReplacer("\n", "", "\t", "").Replace(plain.Block(text))} {
			if !utf8.ValidString(safe) || strings.ContainsFunc(safe, plain.Unsafe) {
				t.Fatalf("%q is not safe", safe)
			}
		}
		var back string
		if err := json.Unmarshal(plain.JSON(encoded), &back); err != nil || utf8.ValidString(text) && back != text {
			t.Fatalf("JSON changed %q to %q: %v", text, back, err)
		}
	})
}
