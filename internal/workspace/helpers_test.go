package workspace

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/store"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// tempDir can be cleaned up even if it holds read-only folders.
func tempDir(t *testing.T) string {
	dir, err := realPath(t.TempDir())
	check(t, err)
	t.Cleanup(func() { unlock(dir) })
	return dir
}

func unlock(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.Chmod(path, 0o755)
		}
		return err
	})
}

// put writes pairs of a path and its content.
func put(t *testing.T, dir string, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(dir, pairs[i])
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(pairs[i+1]), 0o644))
	}
}

// picture describes all that a folder holds, without the package's help.
func picture(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == dir {
			return err
		}
		description := info.Mode().String()
		if target, err := os.Readlink(path); err == nil {
			description = "-> " + target
		} else if info.Mode().IsRegular() {
			content, err := os.ReadFile(path)
			check(t, err)
			description += " " + string(content)
		}
		all[path[len(dir)+1:]] = description
		return nil
	}))
	return all
}

// session is a tracked folder with its snapshots so far.
type session struct {
	t        *testing.T
	store    *store.Store
	dir      string
	folder   *Folder
	ids      []run.SnapshotID
	warnings []string
}

func openStore(t *testing.T) *store.Store {
	st, err := store.Open(t.TempDir())
	check(t, err)
	t.Cleanup(func() { _ = st.Close() })
	return st
}

func track(t *testing.T, dir string, files ...string) *session {
	put(t, dir, files...)
	s := &session{t: t, store: openStore(t), dir: dir, ids: make([]run.SnapshotID, 1)}
	var err error
	s.folder, s.ids[0], err = Track(t.Context(), s.store, Options{Dir: dir, Warn: func(w string) { s.warnings = append(s.warnings, w) }})
	check(t, err)
	return s
}

// snapshot snapshots a folder, and words the changes.
func (s *session) snapshot(f *Folder) []string {
	s.t.Helper()
	id, err := f.Snapshot(s.t.Context())
	check(s.t, err)
	if id != 0 && f == s.folder {
		s.ids = append(s.ids, id)
	}
	return s.changes(id)
}

func (s *session) changes(id run.SnapshotID) (words []string) {
	changes, err := Changes(s.t.Context(), s.store, id)
	check(s.t, err)
	for _, change := range changes {
		words = append(words, fmt.Sprint(change.Kind, " ", change.Path))
	}
	return words
}

func (s *session) copy(options CopyOptions) *Copy {
	s.t.Helper()
	if options.Original = s.dir; options.Dir == "" {
		options.Dir = tempDir(s.t)
	}
	if options.Snapshots == nil {
		options.Snapshots = s.ids
	}
	c, err := NewCopy(s.t.Context(), s.store, options)
	check(s.t, err)
	return c
}

var none []string
