//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// Each stated limit is refused by name, within 10 CPU seconds and 1 GiB of data.
func TestLimits(t *testing.T) {
	root, p := project(t, false)
	root.sh("mkdir facts && head -c 9000000 /dev/zero | tr '\\0' x >huge && head -c 5000000 huge >big.md && head -c 70000 huge >text")
	var claims strings.Builder
	for i := range 20001 {
		fmt.Fprintf(&claims, "## CLAIM 2026-03-04T09:15Z · agent-x · task-%d · web/**\n", i)
	}
	root.write("claims.md", claims.String())
	for _, c := range [][2]string{
		{`claim "$(head -c 2000 ../text)*"`, "1024"},
		{`claim ` + strings.Repeat("{a,b}", 100), "64"},
		{`claim $(seq -f f%g.go 2001)`, "2000"},
		{`claim a --for 8d`, "7d"},
		{`claim a --task "$(head -c 201 ../text)"`, "200"},
		{`note - <../text`, "64 KiB"},
		{`note - </dev/zero`, "8 MiB"},
		{`decide "$(head -c 301 ../text)" --why x`, "300"},
		{`decide x --why x $(seq -f --rejected=%g 51)`, "50"},
		{`import codeowners ../huge`, "8 MiB"},
		{`import markdown ../big.md`, "4 MiB"},
		{`import markdown ../claims.md`, "20000"},
		{`review --plan ../big.md`, "2 MiB"},
		{`owners --stdin </dev/zero`, "256 MiB"},
		{`whoami >/dev/null; { printf 'a = '; head -c 1000000 ../huge | tr x '['; } >.githarness.toml; githarness owners`, "64"},
	} {
		o := p.try("sh", "-c", "ulimit -t 10; ulimit -d 1048576; githarness "+c[0])
		if o.code != 2 || !strings.Contains(strings.ReplaceAll(o.stderr, ",", ""), c[1]) {
			t.Errorf("%.60s: exit code %d: %.300s", c[0], o.code, o.stderr)
		}
	}
}
