package world

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/go-cmp/cmp"
)

// Unchanged returns a check that Dir is, byte for byte, as it is now.
func (w *World) Unchanged() func() {
	before := w.describe()
	return func() {
		w.T.Helper()
		if diff := cmp.Diff(before, w.describe()); diff != "" {
			w.T.Errorf("the original folder has changed:\n%s", diff)
		}
	}
}

func (w *World) describe() map[string]string {
	entries := map[string]string{}
	w.must(filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		target, _ := os.Readlink(path)
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		entries[path] = info.Mode().String() + " " + target + string(content)
		return err
	}))
	return entries
}
