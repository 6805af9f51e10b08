package gitstate

import (
	"context"
	"iter"
	"slices"
)

// nearby is how many commits are followed one by one before git is asked to
// list the rest. Most reads end sooner, and are spared a process.
const nearby = 100

// History yields the view's entries, newest first, starting with those queued.
// If mentions are given it may skip entries whose stored form lacks one of them.
func (l *Log) History(ctx context.Context, v *View, mentions ...string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for _, entry := range slices.Backward(v.Queued) {
			if !yield(entry, nil) {
				return
			}
		}
		// An event that was published on both sides of a repair is shown once.
		shown := map[string]bool{}
		show := func(c Commit) bool {
			entry, err := sealed(c)
			if err != nil || shown[entry.ID] {
				return true
			}
			shown[entry.ID] = true
			return yield(entry, nil)
		}
		rest := []ID{v.Tip}
		for i := 0; i < nearby && len(rest) == 1; i++ {
			c, err := l.repo.Commit(ctx, string(rest[0]))
			if err != nil {
				yield(Entry{}, err)
				return
			}
			// A commit is missing only past the edge of a shallow clone.
			if c.ID == "" || !show(c) {
				return
			}
			rest = c.Parents
		}
		if len(rest) == 0 {
			return
		}
		var options []string
		for _, text := range mentions {
			quoted := encodeJSON(text)
			options = append(options, "--fixed-strings", "--all-match", "--grep="+string(quoted[1:len(quoted)-1]))
		}
		for c, err := range l.repo.walk(ctx, Range{Tips: rest}, options...) {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			if !show(c) {
				return
			}
		}
	}
}
