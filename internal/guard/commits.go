package guard

import (
	"cmp"
	"context"
	"strings"

	"github.com/githarness/githarness/claims/ownership"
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
	// Landed says that they have got there already, as CI on a push finds them.
	Landed bool
	// Login is who proposed or pushed them, if the host says.
	Login string
	Fork  bool
	// Final says that this is the last gate before they land, so what the
	// policy requires of finished work is due.
	Final bool

	local bool // do not ask the remote where they came from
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
	g, err := newGate(ctx, ws, span.Base, v)
	if err != nil {
		return nil, err
	}
	g.report.Freshness = freshness
	_, err = g.span(ctx, span)
	if span.Final && err == nil {
		head, headErr := ws.Repo.Commit(ctx, string(span.Head))
		override, _ := ownership.OverrideOf(v.State, span.Branch)
		excused := span.Fork || g.isBot(span.Login) || override != nil && !head.Author.When.After(override.Until)
		err = cmp.Or(headErr, g.checkFinished(ctx, finished{span.Base, span.Head, head.Tree, excused}))
	}
	return g.report, cmp.Or(err, g.listDecisions())
}

// span judges the commits of a span, and returns them.
func (g *gate) span(ctx context.Context, s Span) ([]gitstate.CommitChanges, error) {
	judged := gitstate.Range{Tips: []gitstate.ID{s.Head}, Except: append([]gitstate.ID{s.Base}, s.Except...)}
	if err := g.ws.Repo.Complete(ctx, g.ws.Remote, judged); err != nil {
		return nil, fault.From(err).Next("this clone is shallow and could not fetch the history to judge; in CI, check out with fetch-depth: 0 (GitLab: GIT_DEPTH: 0)")
	}
	commits, err := g.ws.Repo.Commits(ctx, judged, gitstate.OwnEdits)
	if err != nil {
		return nil, err
	}
	g.report.Commits += len(commits)
	units := make([]unit, len(commits))
	for i, c := range commits {
		units[i] = g.unitOf(c, s.Branch)
		o := &units[i].origin
		o.Settled, o.CannotClaim = s.Landed, o.CannotClaim || s.Fork || g.isBot(s.Login)
	}
	err = g.all(units, func(refused []refusal) ([]refusal, error) {
		return g.pardon(ctx, s, refused)
	})
	if _, changed := g.report.byPath[policy.File]; changed && err == nil {
		var blob gitstate.ID
		if blob, err = g.ws.Repo.Resolve(ctx, string(s.Head)+":"+policy.File); err == nil {
			err = g.checkPolicy(ctx, blob)
		}
	}
	return commits, err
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
	span := Span{Branch: branch}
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
	span.Landed, span.Final = span.Landing, !span.Landing
	return Commits(ctx, ws, span)
}
