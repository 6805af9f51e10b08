package gitstate

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/githarness/githarness/internal/fault"
)

// CreateBranch makes a branch at a commit, or fails if the name is taken or invalid.
func (r *Repo) CreateBranch(ctx context.Context, name string, at ID) error {
	if _, err := r.git.output(ctx, "branch", "--no-track", "--", name, string(at)); err != nil {
		return fault.Input.New("bad_branch", "cannot make the branch %s: %v", name, err).Next("choose another with --branch")
	}
	return nil
}

// DropBranch deletes a branch if it is still at the commit where it was made.
func (r *Repo) DropBranch(ctx context.Context, name string, at ID) error {
	_, err := r.git.output(context.WithoutCancel(ctx), "update-ref", "-d", headsPrefix+name, string(at))
	return err
}

// Switch checks a branch out in this worktree.
func (r *Repo) Switch(ctx context.Context, branch string) error {
	_, err := r.git.output(context.WithoutCancel(ctx), "switch", "--quiet", "--no-guess", "--", branch)
	if err == nil {
		r.Branch = branch
	}
	return err
}

// AddWorktree checks out a branch, or a commit, in a new worktree, and returns
// what removes it again.
func (r *Repo) AddWorktree(ctx context.Context, dir, rev string) (remove func() error, err error) {
	if _, err := r.git.output(ctx, "worktree", "add", "--quiet", "--", dir, rev); err != nil {
		return nil, fault.Input.New("bad_worktree", "cannot make a worktree in %s: %v", dir, err).Next("choose a folder that does not exist")
	}
	return func() error {
		_, err := r.git.output(context.WithoutCancel(ctx), "worktree", "remove", "--force", "--force", "--", dir)
		return err
	}, nil
}

// InCleanCheckout runs job in a temporary worktree with exactly a commit's files.
func (r *Repo) InCleanCheckout(ctx context.Context, commit ID, job func(dir string) error) error {
	parent, err := os.MkdirTemp("", "githarness-")
	if err != nil {
		return fmt.Errorf("make room for a clean checkout: %w", err)
	}
	defer os.RemoveAll(parent) //nolint:errcheck // it is in the system's temporary folder
	dir := filepath.Join(parent, "checkout")
	remove, err := r.AddWorktree(ctx, dir, string(commit))
	if err != nil {
		return err
	}
	if r.ConfigBool("core.sparsecheckout") { // which a new worktree inherits
		_, err = r.git.output(ctx, "-C", dir, "sparse-checkout", "disable")
	}
	if err == nil {
		err = job(dir)
	}
	return cmp.Or(err, remove())
}

// TreeFile is a file in a commit.
type TreeFile struct {
	Path string
	ID   ID
	// Plain says that it is neither a symbolic link nor a submodule.
	Plain bool
}

// FilesAt lists the files of a commit at or under the given paths, or all of them.
// It reads only those folders, however large the rest is.
func (r *Repo) FilesAt(ctx context.Context, commit ID, under ...string) ([]TreeFile, error) {
	if commit == "" {
		return nil, nil
	}
	if slices.Contains(under, "") || len(under) > 1000 {
		under = nil
	}
	out, err := r.git.output(ctx, slices.Concat([]string{"--literal-pathspecs", "ls-tree", "-r", "-z", "--full-tree", string(commit), "--"}, under)...)
	var files []TreeFile
	for _, entry := range fields(out) {
		head, file, _ := strings.Cut(entry, "\t")
		mode, _ := filemode.New(head[:min(len(head), 6)])
		files = append(files, TreeFile{Path: file, ID: ID(head[strings.LastIndexByte(head, ' ')+1:]), Plain: isPlain(mode)})
	}
	return files, err
}

// Patch returns the difference between two trees as a unified diff.
func (r *Repo) Patch(ctx context.Context, from, to ID) (string, error) {
	out, err := r.git.output(ctx, "diff-tree", "-r", "-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--end-of-options", r.treeOrEmpty(from), r.treeOrEmpty(to))
	return string(out), err
}

// FileAt finds one file in a commit. Its ID is empty if there is none.
func (r *Repo) FileAt(ctx context.Context, commit ID, file string) (TreeFile, error) {
	folder, name := path.Split(file)
	tree, err := r.read(ctx, string(commit)+":"+folder)
	if err != nil || commit == "" || tree.kind != plumbing.TreeObject {
		return TreeFile{}, err
	}
	entries, err := r.hash.decodeTree(tree.data)
	for _, e := range entries {
		if e.name == name && e.mode != filemode.Dir {
			return TreeFile{Path: file, ID: e.id, Plain: isPlain(e.mode)}, nil
		}
	}
	return TreeFile{}, err
}

func isPlain(mode filemode.FileMode) bool { return mode.IsRegular() || mode == filemode.Executable }
