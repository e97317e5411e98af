package store

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/retake-dev/retake/internal/run"
)

const (
	journalSuffix = ".journal"
	// A journal is folded into the database once its first entry is this old, or it is this long.
	foldAfter       = 50 * time.Millisecond
	maxJournalBytes = 1 << 20
	// rememberedThreads bounds the requests that a journal keeps in memory.
	rememberedThreads = 8
)

// journal is a file in front of the database, for the steps of one running run.
// An append outlives its process as a commit does, and takes far less time.
type journal struct {
	store *Store
	runID string
	file  *os.File
	timer *time.Timer

	mu sync.Mutex
	// unfolded is what the file holds, and last the number of the last entry ever written.
	unfolded []byte
	last     int64
	// stuck says that the last fold failed. Saves then go to the database, which says why.
	stuck bool
	// latest holds each thread's last request, and earlier those from before the file's first entry.
	latest  map[int]sentRequest
	earlier requests
}

// LogSteps is a quicker SaveSteps for a running run. The steps may keep their Data.
// Their requests must not change, and they may name no snapshot, as gc cannot see them yet.
func (s *Store) LogSteps(ctx context.Context, runID string, steps ...*run.Step) error {
	j := s.openJournal(ctx, runID)
	if j == nil {
		return s.SaveSteps(ctx, runID, steps...)
	}
	sent := requestsOf(steps)
	if !j.append(ctx, steps) {
		if err := s.SaveSteps(ctx, runID, steps...); err != nil {
			return err
		}
	}
	j.remember(sent)
	return nil
}

func (s *Store) journalOf(runID string) *journal {
	found, _ := s.journals.Load(runID)
	j, _ := found.(*journal)
	return j
}

// openJournal returns nil if the run cannot have one.
func (s *Store) openJournal(ctx context.Context, runID string) *journal {
	if j := s.journalOf(runID); j != nil {
		return j
	}
	if locks, isLocal := s.locks.(*runLocks); !isLocal || !locks.holds(runID) {
		return nil
	}
	j := &journal{store: s, runID: runID, latest: map[int]sentRequest{}, earlier: requests{}}
	err := s.statements.folded.QueryRowContext(ctx, runID).Scan(&j.last)
	if err == nil {
		j.file, err = os.OpenFile(s.runFile(runID, journalSuffix), os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	}
	if err != nil {
		return nil
	}
	j.timer = time.AfterFunc(foldAfter, func() { _ = j.fold(context.WithoutCancel(ctx)) })
	s.journals.Store(runID, j)
	return j
}

// append reports whether the steps are now on disk.
func (j *journal) append(ctx context.Context, steps []*run.Step) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	end := len(j.unfolded)
	grown, fits := appendEntry(j.unfolded, j.last+1, steps, j.latest)
	if !fits || j.stuck {
		return false
	}
	if _, err := j.file.WriteAt(grown[end:], int64(end)); err != nil {
		// Behind a shorter entry, what was written of this one would read as damage.
		_ = j.file.Truncate(int64(end))
		return false
	}
	j.unfolded, j.last = grown, j.last+1
	for _, step := range steps {
		step.Owner = j.runID
	}
	if end == 0 {
		for _, request := range j.latest {
			j.earlier[request.step] = request.data
		}
		j.timer.Reset(foldAfter)
	}
	if len(j.unfolded) > maxJournalBytes {
		_ = j.foldLocked(ctx)
	}
	return true
}

func (j *journal) remember(sent []sentRequest) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, request := range sent {
		if _, known := j.latest[request.thread]; !known && len(j.latest) == rememberedThreads {
			clear(j.latest)
		}
		j.latest[request.thread] = request
	}
}

// fold moves what the file holds into the database. A nil journal holds nothing.
func (j *journal) fold(ctx context.Context) error {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.foldLocked(ctx)
}

func (j *journal) foldLocked(ctx context.Context) error {
	if len(j.unfolded) == 0 {
		return nil
	}
	entries, _ := readEntries(j.unfolded)
	err := j.store.fold(ctx, j.runID, entries, j.earlier)
	if j.stuck = err != nil; j.stuck {
		return err
	}
	j.unfolded = nil
	clear(j.earlier)
	// Entries that stay behind have numbers that the database has seen.
	_ = j.file.Truncate(0)
	return nil
}

// end folds the journal and removes it. If that fails, the journal stays as it is.
func (j *journal) end(ctx context.Context) error {
	if err := j.fold(ctx); err != nil || j == nil {
		return err
	}
	j.close()
	_ = os.Remove(j.file.Name())
	return nil
}

func (j *journal) close() {
	j.store.journals.Delete(j.runID)
	j.timer.Stop()
	_ = j.file.Close()
}

// closeJournals leaves what cannot be folded to the run's next reader.
func (s *Store) closeJournals() (err error) {
	for _, found := range s.journals.Range {
		j, _ := found.(*journal)
		if failure := j.end(context.Background()); failure != nil {
			j.close()
			err = errors.Join(err, failure)
		}
	}
	return s.explain(err)
}
