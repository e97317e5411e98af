package regress

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/retake-dev/retake/internal/archive/bundle"
	"github.com/retake-dev/retake/internal/recording"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/store"
)

func load(ctx context.Context, into *store.Store, path string) (*recording.Recording, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, run.Usagef("there is no such file or folder; if it is a part of your command, put -- before the command")
	} else if err == nil && !info.Mode().IsRegular() {
		// Opening a pipe would wait for a writer, past any timeout.
		return nil, run.Usagef("it is not a regular file; give one that `retake export` wrote")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, run.Usagef("%w", err)
	}
	defer file.Close()
	imported, err := bundle.Import(ctx, into, filepath.Base(path), file)
	if err != nil {
		return nil, err
	}
	return recording.Load(ctx, into, imported.RunID)
}

// draft is a new version of a file, beside the one that it is to replace.
type draft struct{ path, target string }

// draft exports the trial's run as it now stands.
func (t *trial) draft(ctx context.Context) (*draft, error) {
	target, err := filepath.EvalSymlinks(t.Path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(target)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(filepath.Dir(target), ".retake-update-")
	if err != nil {
		return nil, err
	}
	d := &draft{file.Name(), target}
	_, err = bundle.Write(ctx, file, t.store, t.recorded.Run.ID, bundle.Options{Known: t.Secrets})
	if err = errors.Join(err, file.Chmod(info.Mode().Perm()), file.Sync(), file.Close()); err != nil {
		d.discard()
		return nil, err
	}
	return d, nil
}

func (d *draft) commit() error { return os.Rename(d.path, d.target) }

func (d *draft) discard() { _ = os.Remove(d.path) }
