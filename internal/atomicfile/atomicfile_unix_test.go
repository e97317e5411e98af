//go:build unix

package atomicfile

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// expect also checks that no draft is left beside the file.
func expect(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	info, err := os.Stat(path)
	must(t, err)
	drafts, _ := filepath.Glob(filepath.Join(filepath.Dir(path), draftPattern))
	if string(data) != content || info.Mode() != mode || len(drafts) > 0 {
		t.Errorf("got %q, %v and drafts %v; want %q, %v and none", data, info.Mode(), drafts, content, mode)
	}
}

func TestAReaderKeepsTheOldFileWhole(t *testing.T) {
	for name, write := range map[string]func(string, []byte) error{"Write": Write, "Save": Save} {
		path := filepath.Join(t.TempDir(), "file")
		must(t, write(path, []byte("old")))
		reader, err := os.Open(path)
		must(t, err)
		must(t, write(path, []byte("new")))
		if read, _ := io.ReadAll(reader); string(read) != "old" {
			t.Errorf("%s: the reader got %q", name, read)
		}
		must(t, reader.Close())
		expect(t, path, "new", 0o600)
	}
}

func TestSaveKeepsLinkAndMode(t *testing.T) {
	path, link := filepath.Join(t.TempDir(), "file"), filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(path, link))
	must(t, Save(link, []byte("old")))
	must(t, os.Chmod(path, 0o640))
	must(t, Save(link, []byte("new")))
	expect(t, path, "new", 0o640)
}

func TestSaveWritesIntoAPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(path, 0o600))
	reader, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(t, err)
	defer reader.Close()
	must(t, Save(path, []byte("new")))
	if read, err := io.ReadAll(reader); string(read) != "new" {
		t.Errorf("the pipe gave %q, %v", read, err)
	}
}

func TestADiscardedDraftChangesNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must(t, Write(path, []byte("old")))
	draft, err := NewDraft(path, []byte("new"))
	must(t, err)
	draft.Discard()
	expect(t, path, "old", 0o600)
}
