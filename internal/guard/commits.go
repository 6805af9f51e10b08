package guard

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
	"github.com/githarness/githarness/internal/policy"
	"github.com/githarness/githarness/internal/workspace"
)

// Span is commits on their way to a branch.
type Span struct {
	// Base is the tip of the branch that they are measured against, and whose
	// policy judges them.
	Base, Head gitstate.ID
	// Except are more tips whose commits do not count.
	Except []gitstate.ID
	// Branch is the branch that they are on, if known.
	Branch string
	// Landing says that they are reaching the default branch or its merge queue.
	Landing bool
	// Login is who proposed or pushed them, if the host says.
	Login string
	Fork  bool
	// Final says that this is the last gate before they land, so what the
	// policy requires of finished work is due.
	Final bool
}

// Lands reports whether a push to a branch is a landing.
func Lands(ws *workspace.Workspace, branch string) bool {
	return branch != "" && branch == ws.Default.Name || strings.HasPrefix(branch, "gh-readonly-queue/")
}

// Commits judges a span, on a fresh view unless the workspace is offline.
func Commits(ctx context.Context, ws *workspace.Workspace, span Span) (*Report, error) {
	v, freshness, err := ws.View(ctx)
	if err = cmp.Or(err, freshness.Unreached); err != nil {
		return nil, err
	}
	if ws.Repo.Shallow() {
		if err := ws.Repo.Deepen(ctx, ws.Remote, append([]gitstate.ID{span.Base, span.Head}, span.Except...)...); err != nil {
			return nil, fault.From(err).Next("this checkout is shallow and could not fetch the history to judge; check out with fetch-depth: 0 (GitLab: GIT_DEPTH: 0)")
		}
	}
	g, err := newGate(ctx, ws, span.Base, v.State)
	if err != nil {
		return nil, err
	}
	g.report.Freshness = freshness
	_, err = g.span(ctx, span)
	return g.report, cmp.Or(err, g.listDecisions())
}

// span judges the commits of a span, and returns them.
func (g *gate) span(ctx context.Context, s Span) ([]gitstate.CommitChanges, error) {
	commits, err := g.ws.Repo.Commits(ctx, gitstate.Range{Tips: []gitstate.ID{s.Head}, Except: append([]gitstate.ID{s.Base}, s.Except...)}, gitstate.OwnEdits)
	if err != nil {
		return nil, err
	}
	g.report.Commits += len(commits)
	units := make([]unit, len(commits))
	for i, c := range commits {
		units[i] = g.unitOf(c, s.Branch)
		o := &units[i].origin
		o.Landing, o.CannotClaim = s.Landing, o.CannotClaim || s.Fork || g.isBot(s.Login)
	}
	err = g.all(units, func(refused []refusal) ([]refusal, error) {
		if s.Landing {
			return g.pardonLanded(ctx, s.Base, refused)
		}
		return g.pardonStacked(ctx, refused)
	})
	if _, changed := g.report.byPath[policy.File]; changed && err == nil {
		var blob gitstate.ID
		if blob, err = g.ws.Repo.Resolve(ctx, string(s.Head)+":"+policy.File); err == nil {
			err = g.checkPolicy(ctx, blob)
		}
	}
	return commits, err
}

// pardonStacked lets through commits without trailers that are on the work
// branch of the very claim that refused them: this branch builds on that one.
func (g *gate) pardonStacked(ctx context.Context, refused []refusal) ([]refusal, error) {
	var wanted []string
	for _, r := range refused {
		if c := r.verdict.Claim; c != nil && c.Branch != "" && c.Branch != r.origin.Branch {
			wanted = append(wanted, gitstate.BranchRef("", c.Branch))
		}
	}
	if len(wanted) == 0 || g.ws.Repo.Offline() {
		return refused, nil
	}
	refs, err := g.ws.Repo.FetchRefs(ctx, g.ws.Remote, slices.Compact(slices.Sorted(slices.Values(wanted)))...)
	if err != nil {
		return refused, err
	}
	onBranch := map[string]map[gitstate.ID]bool{}
	for _, ref := range refs {
		name, _ := gitstate.BranchName(ref.Name)
		onBranch[name] = map[gitstate.ID]bool{}
		for c, err := range g.ws.Repo.Walk(ctx, gitstate.Range{Tips: []gitstate.ID{ref.ID}, Except: []gitstate.ID{g.ws.Default.ID}}) {
			if err != nil {
				return refused, err
			}
			onBranch[name][c.ID] = true
		}
	}
	return slices.DeleteFunc(refused, func(r refusal) bool {
		if r.verdict.Claim == nil || !onBranch[r.verdict.Claim.Branch][r.commit] {
			return false
		}
		r.origin.Branch = r.verdict.Claim.Branch
		return g.passes(r.unit, r.change.Path)
	}), nil
}

// Locate finds the commit that a revision names. A branch that a single-branch or
// shallow checkout lacks is fetched.
func Locate(ctx context.Context, ws *workspace.Workspace, rev string) (gitstate.ID, error) {
	c, err := ws.Repo.Commit(ctx, rev)
	if c.ID != "" || err != nil {
		return c.ID, err
	}
	if ws.Remote != "" && !ws.Repo.Offline() {
		if id := gitstate.ID(rev); id.Valid() {
			return id, ws.Repo.Deepen(ctx, ws.Remote, id)
		}
		if id, err := RemoteTip(ctx, ws, strings.TrimPrefix(rev, ws.Remote+"/")); id != "" || err != nil {
			return id, err
		}
	}
	return "", fault.Input.New("bad_revision", "%q is not a commit here", plain.Clip(rev, 100)).Next("give a branch, a tag or a commit id")
}

// RemoteTip returns where a branch is on the remote now, or "", and fetches it.
func RemoteTip(ctx context.Context, ws *workspace.Workspace, branch string) (gitstate.ID, error) {
	refs, err := ws.Repo.ListRefs(ctx, ws.Remote, gitstate.BranchRef("", branch))
	if len(refs) == 0 {
		return "", err
	}
	return refs[0].ID, ws.Repo.FetchCommits(ctx, ws.Remote, refs[0].ID)
}

// Revisions judges the commits that head has and base lacks. head defaults to
// HEAD, and branch to the branch that head names.
func Revisions(ctx context.Context, ws *workspace.Workspace, base, head, branch string) (*Report, error) {
	span := Span{Branch: branch, Final: true}
	var baseErr, headErr error
	span.Base, baseErr = Locate(ctx, ws, base)
	span.Head, headErr = Locate(ctx, ws, cmp.Or(head, "HEAD"))
	if err := cmp.Or(baseErr, headErr); err != nil {
		return nil, err
	}
	if branch == "" && (head == "" || head == "HEAD") {
		span.Branch = ws.Repo.Branch
	} else if branch == "" {
		span.Branch, _ = gitstate.BranchName(strings.TrimPrefix(strings.TrimPrefix(head, "refs/remotes/"), ws.Remote+"/"))
	}
	span.Landing = Lands(ws, span.Branch)
	return Commits(ctx, ws, span)
}
