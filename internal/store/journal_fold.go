package store

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/retake-dev/retake/internal/run"
)

// requests holds requests by the numbers of their steps.
type requests map[int][]byte

// fold stores those entries of a journal that the database has not seen. Any number
// of processes may do so at once. known spares it the reading of earlier requests.
// ctx ends only the wait for other writers.
func (s *Store) fold(ctx context.Context, runID string, entries []entry, known requests) error {
	if len(entries) == 0 {
		return nil
	}
	last := entries[len(entries)-1].Number
	var folded int64
	if err := s.statements.folded.QueryRowContext(ctx, runID).Scan(&folded); err == nil && folded >= last {
		return nil
	}
	return s.writePrepared(ctx, func(tx *transaction) error {
		ctx := context.WithoutCancel(ctx)
		number, _, err := tx.findRun(ctx, runID)
		if err == nil {
			err = tx.row(ctx, tx.statements.folded, runID).Scan(&folded)
		}
		if err != nil || folded >= last {
			return err
		}
		err = s.rebuild(ctx, runID, entriesAfter(folded, entries), known, func(step *run.Step) error {
			return s.putFolded(ctx, tx, runID, step)
		})
		if err == nil {
			_, err = tx.exec(ctx, tx.statements.putFolded, last, number)
		}
		return err
	})
}

func entriesAfter(number int64, entries []entry) []entry {
	return slices.DeleteFunc(entries, func(e entry) bool { return e.Number <= number })
}

func (s *Store) putFolded(ctx context.Context, tx *transaction, runID string, step *run.Step) error {
	d, err := newDraftFrom(&s.stems, step)
	if err != nil {
		return err
	}
	if err := tx.putSteps(ctx, runID, []*run.Step{step}, []*draft{d}); err != nil {
		return err
	}
	// The next request goes on from this one's stem, which a rollback would outdate.
	d.markSaved()
	return nil
}

// rebuild visits the last state of each step. Its request lasts only for the visit.
func (s *Store) rebuild(ctx context.Context, runID string, entries []entry, known requests, visit func(*run.Step) error) error {
	var all []loggedStep
	for _, e := range entries {
		all = append(all, e.Steps...)
	}
	lastSave, b := map[int]int{}, rebuilder{lastUse: map[int]int{}, held: requests{}}
	for at, logged := range all {
		if lastSave[logged.Index] = at; logged.Kept > 0 {
			b.lastUse[logged.Base] = at
		}
	}
	b.earlier = func(index int) ([]byte, error) {
		if request, ok := known[index]; ok {
			return request, nil
		}
		return s.storedRequest(ctx, runID, index)
	}
	for at, logged := range all {
		err := b.makeWhole(at, logged)
		if err == nil && lastSave[logged.Index] == at {
			err = visit(logged.Step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rebuilder gives the requests of logged steps their beginnings back, one after another.
type rebuilder struct {
	// lastUse has the last place at which a step's request is built on.
	lastUse map[int]int
	// held has the requests that are still needed. One is overwritten at its last use.
	held    requests
	earlier func(index int) ([]byte, error)
}

func (b rebuilder) makeWhole(at int, logged loggedStep) (err error) {
	exchange := logged.Step.Exchange
	if exchange == nil || logged.Kept == 0 && len(exchange.Request.Data) == 0 {
		return nil
	}
	var whole []byte
	if logged.Kept > 0 {
		base, isHeld := b.held[logged.Base]
		if !isHeld {
			base, err = b.earlier(logged.Base)
		}
		if logged.Kept > len(base) {
			return cmp.Or(err, damagedf("a journal builds on step %d, which is not stored", logged.Base))
		}
		if whole = base[:logged.Kept]; isHeld && b.lastUse[logged.Base] == at {
			delete(b.held, logged.Base)
		} else {
			whole = bytes.Clone(whole)
		}
	}
	whole = append(whole, exchange.Request.Data...)
	if exchange.Request = run.NewBody(whole); b.lastUse[logged.Index] > at {
		b.held[logged.Index] = whole
	}
	return nil
}

// storedRequest returns nil if the run has no such step of its own.
func (s *Store) storedRequest(ctx context.Context, runID string, index int) ([]byte, error) {
	steps, err := s.storedSteps(ctx, runID, index, index+1)
	if err != nil || len(steps) == 0 || steps[0].Exchange == nil || steps[0].Exchange.Request.IsZero() {
		return nil, err
	}
	request := steps[0].Exchange.Request
	return s.read(ctx, ref(request.ID), request.Size)
}
