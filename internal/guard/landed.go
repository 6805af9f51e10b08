package guard

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/githarness/githarness/claims"
	"github.com/githarness/githarness/claims/ownership"
	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/landing"
)

// A squash has a new author and date, and may have lost its trailers; any landing
// has lost its branch. So a refused change that reaches the default branch is
// traced to the commits that it came from, and those are judged instead.

// source is a branch or pull request that landed work may have come from.
type source struct {
	branch string // empty for a pull request whose branch is gone or in a fork
	tip    gitstate.ID
	// published says that it is where others can see it, and so has been through a gate.
	published bool
	byPath    map[string][]sourceChange
	net       map[string]gitstate.Change // read when first needed
}

type sourceChange struct {
	commit *gitstate.CommitChanges
	change gitstate.Change
}

type tracer struct {
	*gate
	base    gitstate.ID
	sources []*source
	digests landing.Digests
}

func (g *gate) passes(u unit, path string) bool {
	j, err := g.one(u, path)
	return err == nil && j.outcome() != ownership.Refuse
}

// pardon returns the refusals that stand once the changes have been traced.
func (g *gate) pardon(ctx context.Context, s Span, refused []refusal) ([]refusal, error) {
	changes := make([]gitstate.Change, len(refused))
	for i, r := range refused {
		changes[i] = r.change
	}
	t, err := g.trace(ctx, s, changes)
	if err != nil {
		return refused, err
	}
	refused = slices.DeleteFunc(refused, func(r refusal) bool {
		return slices.ContainsFunc(t.sources, func(from *source) bool { return t.passedOn(ctx, from, s, r) })
	})
	switch {
	case len(refused) == 0:
		return nil, nil
	case s.Landing:
		return t.pardonReleased(ctx, refused)
	}
	return t.pardonBackports(ctx, s, refused)
}

// passedOn reports whether a refused change is one that a source has and that
// passes there. Short of a landing only the very same commit counts, which is a
// branch that builds on another.
func (t *tracer) passedOn(ctx context.Context, from *source, s Span, r refusal) bool {
	origins := t.origins(ctx, from, r.commit, r.change)
	if len(origins) == 0 || !s.Landing && (origins[0].commit.ID != r.commit || from.branch == "" || from.branch == s.Branch || !from.published) {
		return false
	}
	return !slices.ContainsFunc(origins, func(c sourceChange) bool {
		u := t.unitOf(*c.commit, from.branch)
		u.origin.Settled, u.origin.CannotClaim = from.published && !s.Final, u.origin.CannotClaim || from.branch == ""
		return !t.passes(u, r.change.Path)
	})
}

// releaseMemory is how far back the log is searched for the release of landed work.
const releaseMemory = 30 * 24 * time.Hour

// pardonReleased lets through what a release recorded: it was under a claim, even
// if its branch is gone.
func (t *tracer) pardonReleased(ctx context.Context, refused []refusal) ([]refusal, error) {
	if t.view.Tip == "" {
		return refused, nil
	}
	for e, err := range t.ws.Log.History(ctx, t.view, claims.KindRelease) {
		if err != nil || len(refused) == 0 || t.ws.Now().Sub(e.Time) > releaseMemory {
			return refused, err
		}
		if recorded := claims.ChangesIn(e.Event); recorded != nil {
			refused = slices.DeleteFunc(refused, func(r refusal) bool {
				return r.verdict.Outcome == ownership.Refuse && r.verdict.Reason != ownership.Locked && len(r.findings) == 1 &&
					landing.Records(recorded, r.change, t.digests)
			})
		}
	}
	return refused, nil
}

// pardonBackports lets through a cherry-pick of what is on the default branch.
func (t *tracer) pardonBackports(ctx context.Context, s Span, refused []refusal) ([]refusal, error) {
	var paths []string
	for _, r := range refused {
		paths = append(paths, r.change.Path)
	}
	landed, err := t.ws.Repo.Commits(ctx, gitstate.Range{Tips: []gitstate.ID{t.ws.Default.ID}, Except: []gitstate.ID{s.Head}}, gitstate.OwnEdits, paths...)
	for _, c := range landed {
		if err != nil || !slices.ContainsFunc(refused, func(r refusal) bool { return r.origin.Authored.Equal(c.Author.When) }) {
			continue
		}
		var digests landing.Digests
		digests, err = landing.Digest(ctx, t.ws.Repo, c.Changes)
		maps.Copy(t.digests, digests)
		refused = slices.DeleteFunc(refused, func(r refusal) bool {
			return r.origin.Authored.Equal(c.Author.When) && slices.ContainsFunc(c.Changes, func(original gitstate.Change) bool { return t.same(original, r.change) })
		})
	}
	return refused, err
}

func (t *tracer) same(a, b gitstate.Change) bool {
	return a.Path == b.Path && (a.To == b.To || t.digests.Of(a) == t.digests.Of(b) && t.digests.Of(a) != 0)
}

// origins returns the commits of a source that a landed change came from.
func (t *tracer) origins(ctx context.Context, s *source, commit gitstate.ID, change gitstate.Change) []sourceChange {
	all := s.byPath[change.Path]
	if i := slices.IndexFunc(all, func(c sourceChange) bool { return c.commit.ID == commit }); i >= 0 {
		return all[i : i+1] // merged
	}
	for i, c := range all {
		if c.change.From == change.From && c.change.To == change.To || c.change.To != change.To && t.same(c.change, change) {
			return all[i : i+1] // rebased
		}
	}
	if len(all) > 0 && t.same(t.netChange(ctx, s, change.Path), change) {
		return all // squashed
	}
	return nil
}

func (t *tracer) netChange(ctx context.Context, s *source, path string) gitstate.Change {
	if s.net == nil {
		s.net = map[string]gitstate.Change{}
		// If any step fails the source explains nothing, and the refusal stands.
		base, _ := t.ws.Repo.MergeBase(ctx, t.base, s.tip)
		changes, _ := t.ws.Repo.Diff(ctx, base, s.tip)
		changes = slices.DeleteFunc(changes, func(c gitstate.Change) bool { return s.byPath[c.Path] == nil })
		digests, _ := landing.Digest(ctx, t.ws.Repo, changes)
		maps.Copy(t.digests, digests)
		for _, c := range changes {
			s.net[c.Path] = c
		}
	}
	return s.net[path]
}

// trace finds the branches that have unlanded commits on the changed paths.
func (g *gate) trace(ctx context.Context, span Span, changes []gitstate.Change) (*tracer, error) {
	base := span.Base
	t := &tracer{gate: g, base: base}
	candidates, err := g.candidates(ctx, span)
	if err != nil {
		return nil, err
	}
	unlanded := gitstate.Range{Except: []gitstate.ID{base}}
	for _, s := range candidates {
		unlanded.Tips = append(unlanded.Tips, s.tip)
	}
	paths := map[string]bool{}
	for _, c := range changes {
		paths[c.Path] = true
	}
	touching, err := g.ws.Repo.Commits(ctx, unlanded, gitstate.OwnEdits, slices.Sorted(maps.Keys(paths))...)
	if err != nil {
		return nil, err
	}
	parents, byID := map[gitstate.ID][]gitstate.ID{}, map[gitstate.ID]*gitstate.CommitChanges{}
	for i := range touching {
		byID[touching[i].ID], changes = &touching[i], append(changes, touching[i].Changes...)
	}
	if len(touching) > 0 {
		for c, err := range g.ws.Repo.Walk(ctx, unlanded) {
			if err != nil {
				return nil, err
			}
			parents[c.ID] = c.Parents
		}
	}
	for _, s := range candidates {
		if s.collect(parents, byID); len(s.byPath) > 0 {
			t.sources = append(t.sources, s)
		}
	}
	t.digests, err = landing.Digest(ctx, g.ws.Repo, changes)
	return t, err
}

func (s *source) collect(parents map[gitstate.ID][]gitstate.ID, touching map[gitstate.ID]*gitstate.CommitChanges) {
	s.byPath = map[string][]sourceChange{}
	seen := map[gitstate.ID]bool{}
	for todo := []gitstate.ID{s.tip}; len(todo) > 0; todo = todo[1:] {
		if id := todo[0]; !seen[id] {
			seen[id], todo = true, append(todo, parents[id]...)
			if c := touching[id]; c != nil {
				for _, change := range c.Changes {
					s.byPath[change.Path] = append(s.byPath[change.Path], sourceChange{c, change})
				}
			}
		}
	}
}

// recentRequests is how many of the newest pull requests are searched.
const recentRequests = 100

// candidates lists the work branches here and on the remote, and the newest pull
// requests that are neither.
func (g *gate) candidates(ctx context.Context, span Span) ([]*source, error) {
	repo, patterns := g.ws.Repo, []string{gitstate.BranchRef("", "*"), "refs/pull/*", "refs/merge-requests/*"}
	refs, err := repo.ListRefs(ctx, "", append(patterns, gitstate.BranchRef(cmp.Or(g.ws.Remote, "origin"), "*"))...)
	if err != nil {
		return nil, err
	}
	local := len(refs)
	if g.ws.Remote != "" && !repo.Offline() && !span.local {
		remote, _ := repo.ListRefs(ctx, g.ws.Remote, patterns...) // without it, what is here must do
		refs = append(refs, remote...)
	}
	var branches, requests []*source
	number, known, remote := map[*source]int{}, map[string]bool{}, map[gitstate.ID]bool{}
	for i, ref := range refs {
		name, isBranch := gitstate.BranchName(ref.Name)
		if !isBranch {
			name, isBranch = strings.CutPrefix(ref.Name, gitstate.BranchRef(g.ws.Remote, ""))
		}
		parts := strings.Split(ref.Name, "/")
		s := &source{tip: ref.ID, published: g.ws.Remote == "" || i >= local || !strings.HasPrefix(ref.Name, gitstate.BranchRef("", ""))}
		switch key := fmt.Sprint(name, " ", ref.ID, s.published); {
		case isBranch && name != "HEAD" && !Lands(g.ws, name) && !known[key]:
			s.branch, known[key], known[string(ref.ID)] = name, true, true
			branches, remote[ref.ID] = append(branches, s), i >= local
		case !isBranch && span.Landing && len(parts) == 4 && parts[3] == "head":
			number[s], _ = strconv.Atoi(parts[2])
			requests, remote[ref.ID] = append(requests, s), i >= local
		}
	}
	requests = slices.DeleteFunc(requests, func(s *source) bool { return known[string(s.tip)] })
	slices.SortFunc(requests, func(a, b *source) int { return cmp.Compare(number[b], number[a]) })
	all := append(branches, requests[:min(len(requests), recentRequests)]...) //nolint:gocritic // branches is not used again
	var missing []gitstate.ID
	for _, s := range all {
		if remote[s.tip] {
			missing = append(missing, s.tip)
		}
	}
	if repo.FetchCommits(ctx, g.ws.Remote, missing...) != nil {
		all = slices.DeleteFunc(all, func(s *source) bool { return remote[s.tip] })
	}
	return all, nil
}
