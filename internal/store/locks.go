package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// runLocks tells live runs from dead ones. A recorder holds a file lock, which
// the system lets go of however the process ends.
type runLocks struct {
	dir  string
	mu   sync.Mutex
	held map[string]*flock.Flock
}

func newRunLocks(dir string) *runLocks {
	return &runLocks{dir: dir, held: map[string]*flock.Flock{}}
}

// lockName hashes the id, which may come from an imported file.
func lockName(runID string) string { return fmt.Sprintf("%x", hashOf([]byte(runID))) }

func (l *runLocks) path(runID string) string { return filepath.Join(l.dir, lockName(runID)) }

// hold keeps a run alive. It reports whether the run was not yet held.
func (l *runLocks) hold(ctx context.Context, runID string) (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held[runID] != nil {
		return false, nil
	}
	// Only a reader's glance is worth waiting out.
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	lock, err := acquire(ctx, l.path(runID))
	if err != nil {
		return false, fmt.Errorf("run %s: %w", runID, err)
	}
	l.held[runID] = lock
	return true, nil
}

func (l *runLocks) holds(runID string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held[runID] != nil
}

func (l *runLocks) release(runID string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	lock := l.held[runID]
	if lock == nil {
		return nil
	}
	delete(l.held, runID)
	return discard(lock)
}

func (l *runLocks) releaseAll() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, lock := range l.held {
		err = errors.Join(err, discard(lock))
	}
	clear(l.held)
	return err
}

// runFile is a file that lies beside a run's lock.
func (s *Store) runFile(runID, suffix string) string {
	return filepath.Join(s.dir, "locks", lockName(runID)+suffix)
}

func (l *runLocks) alive(runID string) (bool, error) {
	// A shared lock, so that two readers do not take each other for a recorder.
	probe := flock.New(l.path(runID), flock.SetFlag(os.O_RDONLY))
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, errors.Join(err, probe.Close())
}

func acquire(ctx context.Context, path string) (*flock.Flock, error) {
	lock := flock.New(path, flock.SetPermissions(fileMode))
	_, err := lock.TryLockContext(ctx, 2*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another process holds %s; try again when it is done", path)
	}
	return lock, err
}

func discard(lock *flock.Flock) error {
	err := lock.Close()
	// A file that stays behind is unlocked, which means the same as none.
	_ = os.Remove(lock.Path())
	return err
}
