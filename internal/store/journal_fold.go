package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/retake-dev/retake/internal/run"
)

// requests holds requests by the numbers of their steps.
type requests map[int][]byte

// foldLeftovers folds the journal of a run whose row says running, so that a
// reader misses nothing that was saved, whether or not the recorder lives.
func (s *Store) foldLeftovers(ctx context.Context, runID string) error {
	if !s.isLocal() {
		return nil
	}
	data, err := os.ReadFile(s.runFile(runID, journalSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return s.fold(ctx, runID, data, nil)
}

// fold stores those entries of a journal that the database has not seen. Any number
// of processes may do so at once. known spares it the reading of earlier requests.
func (s *Store) fold(ctx context.Context, runID string, journal []byte, known requests) error {
	entries := readEntries(journal)
	if len(entries) == 0 {
		return nil
	}
	last := entries[len(entries)-1].Number
	var folded int64
	if err := s.statements.folded.QueryRowContext(ctx, runID).Scan(&folded); err == nil && folded >= last {
		return nil
	}
	return s.writePrepared(ctx, func(tx *transaction) error {
		number, _, err := tx.findRun(ctx, runID)
		if err == nil {
			err = tx.row(ctx, tx.statements.folded, runID).Scan(&folded)
		}
		if err != nil || folded >= last {
			return err
		}
		unseen := slices.DeleteFunc(entries, func(e entry) bool { return e.Number <= folded })
		if err := s.putEntries(ctx, tx, runID, unseen, known); err != nil {
			return err
		}
		_, err = tx.exec(ctx, tx.statements.putFolded, last, number)
		return err
	})
}

// putEntries stores the last state of each step, and holds few requests at a time.
func (s *Store) putEntries(ctx context.Context, tx *transaction, runID string, entries []entry, known requests) error {
	var all []loggedStep
	for _, e := range entries {
		all = append(all, e.Steps...)
	}
	lastSave, lastUse := map[int]int{}, map[int]int{}
	for at, logged := range all {
		if lastSave[logged.Index] = at; logged.Kept > 0 {
			lastUse[logged.Base] = at
		}
	}
	needed := requests{}
	for at, logged := range all {
		if err := s.makeWhole(ctx, runID, logged, needed, known); err != nil {
			return err
		}
		if lastUse[logged.Base] == at {
			delete(needed, logged.Base)
		}
		if sent := requestsOf([]*run.Step{logged.Step}); sent != nil && lastUse[logged.Index] > at {
			needed[logged.Index] = sent[0].data
		}
		if lastSave[logged.Index] != at {
			continue
		}
		d, err := newDraftFrom(&s.stems, logged.Step)
		if err == nil {
			err = tx.putSteps(ctx, runID, []*run.Step{logged.Step}, []*draft{d})
		}
		if err != nil {
			return err
		}
		// The next request goes on from this one's stem, which a rollback would outdate.
		d.markSaved()
	}
	return nil
}

// makeWhole gives a step's request its beginning back.
func (s *Store) makeWhole(ctx context.Context, runID string, logged loggedStep, needed, known requests) (err error) {
	if logged.Kept == 0 {
		return nil
	}
	base := needed[logged.Base]
	if base == nil {
		base = known[logged.Base]
	}
	if base == nil {
		if base, err = s.storedRequest(ctx, runID, logged.Base); err != nil {
			return err
		}
	}
	if logged.Kept > len(base) {
		return damagedf("the journal of run %s builds on step %d, which is not stored", runID, logged.Base)
	}
	request := &logged.Step.Exchange.Request
	*request = run.NewBody(append(base[:logged.Kept:logged.Kept], request.Data...))
	return nil
}

// storedRequest returns nil if the run has no such step of its own.
func (s *Store) storedRequest(ctx context.Context, runID string, index int) ([]byte, error) {
	rows, err := s.stepRows(ctx, runID, index, index+1)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	step, err := s.decodeStep(ctx, runID, rows[0])
	if err != nil || step.Exchange == nil || step.Exchange.Request.IsZero() {
		return nil, err
	}
	return s.read(ctx, ref(step.Exchange.Request.ID), step.Exchange.Request.Size)
}
