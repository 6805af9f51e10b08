package harness_test

import (
	"testing"

	"github.com/githarness/githarness/internal/harness"
)

func FuzzConvert(f *testing.F) {
	f.Add("version: '0.2'\ndocuments:\n  a: {path: a.md}\ncommands:\n  t: {run: make}\nroutes:\n  - id: r\n    match: {paths: [api/**]}\n    require: [a]\n    validate: [t]\n")
	f.Fuzz(func(t *testing.T, text string) {
		if p, _, err := harness.Convert(text, ".harness"); err == nil && p == nil {
			t.Fatal("neither a policy nor an error")
		}
	})
}
