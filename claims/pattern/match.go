package pattern

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Match reports whether p matches path, which is relative to the repository
// root and uses / between segments.
func (p Pattern) Match(path string) bool {
	path = norm.NFC.String(path)
	for _, alt := range p.alts {
		if matchPath(alt, path) {
			return true
		}
	}
	return false
}

// matchPath and matchSegment need to go back only to the latest wildcard, since
// an earlier one can gain nothing by taking more. That keeps them quadratic at
// worst.
func matchPath(alt, path string) bool {
	var retryAlt, retryPath string
	for path != "" {
		want, altRest, _ := strings.Cut(alt, "/")
		if want == globstar {
			alt, retryAlt, retryPath = altRest, altRest, path
			continue
		}
		have, pathRest, _ := strings.Cut(path, "/")
		switch {
		case alt != "" && matchSegment(want, have):
			alt, path = altRest, pathRest
		case retryAlt == "":
			return false
		default:
			_, retryPath, _ = strings.Cut(retryPath, "/")
			alt, path = retryAlt, retryPath
		}
	}
	return alt == ""
}

func matchSegment(glob, name string) bool {
	g, n, retryG, retryN := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case g < len(glob) && glob[g] == star[0]:
			g++
			if g == len(glob) {
				return true
			}
			retryG, retryN = g, n
		case g < len(glob) && glob[g] == single[0]:
			_, size := utf8.DecodeRuneInString(name[n:])
			g, n = g+1, n+size
		case g < len(glob) && glob[g] == name[n]:
			g, n = g+1, n+1
		case retryG < 0:
			return false
		default:
			_, size := utf8.DecodeRuneInString(name[retryN:])
			retryN += size
			g, n = retryG, retryN
		}
	}
	return g == len(glob) || glob[g:] == star
}
