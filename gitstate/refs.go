package gitstate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Names in the repository.
const (
	// LogBranch holds the log.
	LogBranch = "githarness/log"
	// BranchPrefix starts the name of every branch that rules create.
	BranchPrefix = "githarness/claim/"

	headsPrefix = "refs/heads/"
	logRef      = headsPrefix + LogBranch
	verifiedRef = "refs/githarness/verified" // the last checked tip; it only moves forward
	incomingRef = "refs/githarness/incoming" // the last fetched tip, not yet checked
)

// refUpdate sets a ref, or deletes it if to is empty. With check, the ref must
// now be at from, where empty means absent.
type refUpdate struct {
	ref      string
	from, to ID
	check    bool
}

func (r *Repo) refScript(updates []refUpdate) []byte {
	orZero := func(id ID) string {
		if id == "" {
			return strings.Repeat("00", r.hash.width())
		}
		return string(id)
	}
	// Without the closing "commit", input cut short by a crash changes nothing.
	script := []byte("start\n")
	for _, u := range updates {
		script = fmt.Appendf(script, "update %s %s", u.ref, orZero(u.to))
		if u.check {
			script = append(script, " "+orZero(u.from)...)
		}
		script = append(script, '\n')
	}
	return append(script, "commit\n"...)
}

// refWriter is an update-ref child waiting for one transaction.
type refWriter struct {
	*child
	repo    *Repo
	durable bool
}

func (r *Repo) startRefWriter(ctx context.Context, durable bool) (*refWriter, error) {
	// Once a push has landed, an interrupt must not stop it from being recorded.
	c, err := r.git.start(context.WithoutCancel(ctx), slices.Concat(fsync(durable), []string{
		"-c", "core.filesRefLockTimeout=1000", "-c", "core.packedRefsTimeout=3000", "-c", "reftable.lockTimeout=3000",
		"-c", "core.logAllRefUpdates=false", "update-ref", "--no-deref", "--stdin",
	})...)
	return &refWriter{child: c, repo: r, durable: durable}, err
}

// write applies the updates atomically. The caller holds the clone's lock.
func (w *refWriter) write(ctx context.Context, updates ...refUpdate) error {
	ctx = context.WithoutCancel(ctx)
	err := w.finish(ctx, w.repo.refScript(updates))
	var refs []string
	for _, u := range updates {
		refs = append(refs, u.ref)
	}
	if err != nil && w.repo.breakLocks(refs...) {
		// Only once: a git that dies each time, as on a full disk, leaves a new lock each time.
		if w, err = w.repo.startRefWriter(ctx, w.durable); err == nil {
			err = w.finish(ctx, w.repo.refScript(updates))
		}
	}
	return err
}

// discard ends a writer that turned out not to be needed.
func (w *refWriter) discard(ctx context.Context) { _ = w.finish(ctx, nil) }

func (r *Repo) updateRefs(ctx context.Context, durable bool, updates ...refUpdate) error {
	w, err := r.startRefWriter(ctx, durable)
	if err != nil {
		return err
	}
	return w.write(ctx, updates...)
}

// breakLocks removes git's lock files on refs of ours, and reports whether there
// were any. The caller holds the clone's lock and git has already waited a
// second for each, so they were left by a process that was killed.
func (r *Repo) breakLocks(refs ...string) bool {
	broke := false
	for _, ref := range refs {
		broke = os.Remove(filepath.Join(r.CommonDir, filepath.FromSlash(ref)+".lock")) == nil || broke
	}
	return broke
}

// Ref is a named commit.
type Ref struct {
	Name string
	ID   ID
}

// Refs lists the refs under the given prefixes.
func (r *Repo) Refs(ctx context.Context, prefixes ...string) ([]Ref, error) {
	out, err := r.git.output(ctx, slices.Concat([]string{"for-each-ref", "--format=%(objectname)\t%(refname)", "--"}, prefixes)...)
	return parseRefs(out), err
}

func parseRefs(out []byte) []Ref {
	var refs []Ref
	for line := range strings.Lines(string(out)) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), "\t"); ID(id).Valid() {
			refs = append(refs, Ref{Name: name, ID: ID(id)})
		}
	}
	return refs
}

// BranchRef returns the ref under which this clone knows a remote's branch, or
// its own branch if remote is empty.
func BranchRef(remote, branch string) string {
	if remote == "" {
		return headsPrefix + branch
	}
	return "refs/remotes/" + remote + "/" + branch
}

// DefaultBranchSetting is the git setting that names the default branch, where the
// clone's own record of it is missing or out of date.
const DefaultBranchSetting = "githarness.defaultbranch"

// DefaultBranch returns the branch that work lands on, as far as this clone
// knows without asking. Its ID is empty if the clone does not have it. recorded is
// asked for the name only if git has none, and may return "".
func (r *Repo) DefaultBranch(ctx context.Context, remote string, recorded func() string) (Ref, error) {
	var names []string
	if name := r.Config(DefaultBranchSetting); name != "" {
		names = []string{name}
	} else {
		head := r.originHead
		if remote != "" && (remote != "origin" || r.Head == "") {
			head = r.symbolicRef(ctx, BranchRef(remote, "HEAD"))
		}
		if name, ok := strings.CutPrefix(head, BranchRef(remote, "")); ok {
			names = append(names, name)
		}
		if remote == "" && r.Top == "" {
			names = append(names, r.Branch)
		} else if len(names) == 0 {
			if name := recorded(); name != "" {
				id, err := r.Resolve(ctx, BranchRef(remote, name))
				return Ref{Name: name, ID: id}, err
			}
		}
		names = append(names, "main", "master", "trunk", r.Config("init.defaultbranch"))
	}
	var refs []string
	for _, name := range names {
		refs = append(refs, BranchRef(remote, name))
	}
	for _, name := range names {
		refs = append(refs, BranchRef("", name))
	}
	for i, ref := range refs {
		if id, err := r.Resolve(ctx, ref); id != "" || err != nil {
			if remote != "" && i >= len(names) {
				id = "" // a local branch gives the name, but nobody has reviewed it
			}
			return Ref{Name: names[i%len(names)], ID: id}, err
		}
	}
	return Ref{Name: names[0]}, nil
}
