// Package outdir writes a generated folder with a manifest. It never overwrites or
// removes a file that it did not write, and never follows a link out of the folder.
package outdir

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/githarness/githarness/gitstate"
	"github.com/githarness/githarness/internal/fault"
	"github.com/githarness/githarness/internal/plain"
)

// ManifestFile is the manifest's name in the folder.
const ManifestFile = "manifest.json"

const generator = "githarness"

// File is a file to write, and its entry in the manifest.
type File struct {
	Path   string      `json:"path"`
	Blob   gitstate.ID `json:"blob,omitempty"`
	SHA256 string      `json:"sha256"`
	Data   []byte      `json:"-"`
}

// Manifest says what a folder holds, and with About, where that came from.
type Manifest[T any] struct {
	Generator string `json:"generator"`
	About     T      `json:"about"`
	Files     []File `json:"files"`
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func readManifest[T any](root *os.Root) (Manifest[T], error) {
	var m Manifest[T]
	data, err := root.ReadFile(ManifestFile)
	if err == nil && (json.Unmarshal(data, &m) != nil || m.Generator != generator) {
		err = fault.Input.New("exists", "%s in %s is not one that githarness wrote", ManifestFile, root.Name()).Next("choose another folder")
	}
	return m, err
}

// Write makes dir hold the files, replacing what an earlier Write put there. If it
// would have to touch anything else, it changes nothing.
func Write[T any](dir string, about T, files []File) error {
	err := os.MkdirAll(dir, 0o777)
	root, openErr := os.OpenRoot(dir)
	if err = cmp.Or(err, openErr); err != nil {
		return fmt.Errorf("open %s: %w", dir, err)
	}
	defer root.Close() //nolint:errcheck // a folder holds no unwritten data
	old, err := readManifest[json.RawMessage](root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	ours := map[string][]string{}
	for i := range files {
		files[i].SHA256 = digest(files[i].Data)
	}
	for _, f := range slices.Concat(old.Files, files) {
		ours[f.Path] = append(ours[f.Path], f.SHA256)
	}
	for name, digests := range ours {
		if sum, err := digestOf(root, name); !errors.Is(err, fs.ErrNotExist) && !slices.Contains(digests, sum) {
			return fault.Input.New("exists", "%s in %s was not written by githarness, or has been changed since", plain.Clip(name, 200), dir).
				Next("move it away, or choose another folder; nothing was written")
		}
	}
	for _, f := range old.Files {
		for name := f.Path; name != "." && root.Remove(name) == nil; {
			name = path.Dir(name) // which goes too, if that left it empty
		}
	}
	manifest, err := json.MarshalIndent(Manifest[T]{generator, about, files}, "", "  ")
	// The manifest goes first, so that an interrupted write can be repeated.
	for _, f := range append([]File{{Path: ManifestFile, Data: append(manifest, '\n')}}, files...) {
		if err = cmp.Or(err, root.MkdirAll(path.Dir(f.Path), 0o777), root.WriteFile(f.Path, f.Data, 0o666)); err != nil {
			return fmt.Errorf("write %s in %s: %w", f.Path, dir, err)
		}
	}
	return nil
}

// digestOf fails for anything but a plain file reached through plain folders.
func digestOf(root *os.Root, name string) (string, error) {
	for part := name; part != "." && part != "/"; part = path.Dir(part) {
		if info, err := root.Lstat(part); err == nil && (part == name && !info.Mode().IsRegular() || part != name && !info.IsDir()) {
			return "", errors.New("not a plain file")
		}
	}
	data, err := root.ReadFile(name)
	if err != nil {
		return "", err
	}
	return digest(data), nil
}

// Verify returns a folder's manifest, and every way in which the folder differs from it.
func Verify[T any](dir string) (m Manifest[T], differences []string, err error) {
	root, err := os.OpenRoot(dir)
	if err == nil {
		defer root.Close() //nolint:errcheck // only read
		m, err = readManifest[T](root)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Input.New("not_found", "%s has no %s", dir, ManifestFile).Next("give a folder that --out wrote")
	}
	if err != nil {
		return m, nil, err
	}
	listed := map[string]bool{ManifestFile: true}
	for _, f := range m.Files {
		listed[f.Path] = true
		if sum, err := digestOf(root, f.Path); errors.Is(err, fs.ErrNotExist) {
			differences = append(differences, f.Path+" is missing")
		} else if sum != f.SHA256 {
			differences = append(differences, f.Path+" has been changed")
		}
	}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !listed[name] {
			differences = append(differences, name+" is not in the manifest")
		}
		return err
	})
	return m, differences, err
}
