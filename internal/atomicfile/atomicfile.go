// Package atomicfile replaces a file in one step, so that no reader sees half
// of it and a failed write leaves the old one whole.
package atomicfile

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const draftPattern = ".retake-*"

// Write replaces one of Retake's own files, which only its owner may read. It
// does not wait for the disk.
func Write(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), draftPattern)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(data)
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// Draft is a new version of a user's file, on disk beside the one that it is to replace.
type Draft struct {
	Path   string
	target string
}

// NewDraft writes data beside the file that path leads to, with that file's
// permissions. A file that is not there yet will be its owner's alone.
func NewDraft(path string, data []byte) (*Draft, error) {
	target, mode, err := resolve(path)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(target), draftPattern)
	if err != nil {
		return nil, err
	}
	draft := &Draft{file.Name(), target}
	// Some file systems have no permissions to set.
	_ = file.Chmod(mode)
	_, err = file.Write(data)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		draft.Discard()
		return nil, err
	}
	return draft, nil
}

func resolve(path string) (target string, mode fs.FileMode, err error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return path, 0o600, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", 0, err
	}
	target, err = filepath.EvalSymlinks(path)
	return target, info.Mode().Perm(), err
}

// Commit puts the draft in the file's place, even if that file is read-only.
func (d *Draft) Commit() error { return os.Rename(d.Path, d.target) }

// Discard removes the draft, unless it was committed.
func (d *Draft) Discard() { _ = os.Remove(d.Path) }

// Save writes to a path that the user named for output. As with os.WriteFile,
// a read-only file is refused and a pipe or a device is written to.
func Save(path string, data []byte) error {
	if _, err := os.Lstat(path); err == nil {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return os.WriteFile(path, data, 0o600)
		}
		old, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		old.Close()
	}
	draft, err := NewDraft(path, data)
	if err != nil {
		return err
	}
	defer draft.Discard()
	return draft.Commit()
}
