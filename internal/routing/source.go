package routing

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/textfile"
)

// Source is where documents are read: a working tree, or a commit.
type Source interface {
	// Read returns a file's content, os.ErrNotExist, or ErrLink.
	Read(file string) ([]byte, error)
	// Start returns the first bytes of a file, if that is cheaper than Read, or else "".
	// They are only a hint, and are never shown.
	Start(file string) (string, error)
	// List returns the files at or under some paths. "" is the root.
	List(under ...string) ([]string, error)
}

// ErrLink refuses a document that is reached through a symbolic link, which could
// lead out of the repository or out of a role.
var ErrLink = errors.New("it is a symbolic link, which is never followed")

// CommitSource reads a commit.
func CommitSource(ctx context.Context, repo *gitstate.Repo, commit gitstate.ID) Source {
	return sourceFuncs{
		read: func(file string) ([]byte, error) {
			entry, err := repo.FileAt(ctx, commit, file)
			switch {
			case err != nil:
				return nil, err
			case entry.ID == "":
				return nil, os.ErrNotExist
			case !entry.Plain:
				return nil, ErrLink
			}
			blobs, err := repo.SmallBlobs(ctx, textfile.MaxSize, string(entry.ID))
			if err == nil && blobs[0].ID == "" {
				err = errors.New("it is too large")
			}
			if err != nil {
				return nil, err
			}
			return blobs[0].Data, nil
		},
		list: func(under []string) ([]string, error) {
			files, err := repo.FilesAt(ctx, commit, under...)
			paths := make([]string, len(files))
			for i, f := range files {
				paths[i] = f.Path
			}
			return paths, err
		},
	}
}

// WorktreeSource reads the files on disk, and HEAD for those that a sparse
// checkout lacks. Patterns and folders take in only files that HEAD has.
func WorktreeSource(ctx context.Context, repo *gitstate.Repo) Source {
	head, plainFolders := CommitSource(ctx, repo, repo.Head), map[string]bool{".": true}
	return sourceFuncs{
		read: func(file string) ([]byte, error) {
			for part := file; !plainFolders[part]; part = path.Dir(part) {
				info, err := os.Lstat(filepath.Join(repo.Top, part))
				switch {
				case err != nil && repo.ConfigBool("core.sparsecheckout"):
					return head.Read(file)
				case errors.Is(err, syscall.ENOTDIR), err == nil && part == file && info.IsDir():
					return nil, os.ErrNotExist
				case err != nil:
					return nil, err
				case !info.Mode().IsRegular() && !info.IsDir() || strings.EqualFold(path.Base(part), ".git"):
					return nil, ErrLink
				}
			}
			for part := path.Dir(file); !plainFolders[part]; part = path.Dir(part) {
				plainFolders[part] = true
			}
			return textfile.Bytes(filepath.Join(repo.Top, file))
		},
		list: func(under []string) ([]string, error) { return head.List(under...) },
		top:  repo.Top,
	}
}

type sourceFuncs struct {
	read func(string) ([]byte, error)
	list func([]string) ([]string, error)
	top  string // set if the files are on disk
}

func (s sourceFuncs) Start(file string) (string, error) {
	if s.top == "" {
		return "", nil
	}
	f, err := os.OpenFile(filepath.Join(s.top, file), os.O_RDONLY|syscall.O_NONBLOCK, 0) // it may be a pipe
	if err != nil {
		return "", err
	}
	var start [512]byte
	n, err := f.ReadAt(start[:], 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(start[:n]), cmp.Or(err, f.Close())
}

func (s sourceFuncs) Read(file string) ([]byte, error)       { return s.read(file) }
func (s sourceFuncs) List(under ...string) ([]string, error) { return s.list(under) }
