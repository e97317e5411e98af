package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/retake-dev/retake/internal/run"
)

// CreateRun stores a new run. A running one is held alive until SaveRun gives
// it another status or the store closes. Its bodies are saved as in SaveSteps.
func (s *Store) CreateRun(ctx context.Context, r *run.Run) error {
	s.keepReserve()
	return s.explain(s.saveRun(ctx, r, (*transaction).insertNewRun))
}

// SaveRun replaces what is stored of a run, apart from its steps and Totals.
func (s *Store) SaveRun(ctx context.Context, r *run.Run) error {
	return s.explain(s.saveRun(ctx, r, (*transaction).updateRun))
}

func (s *Store) saveRun(ctx context.Context, r *run.Run, put func(*transaction, context.Context, *run.Run, *draft) error) error {
	d, err := draftRun(r, s.key)
	if err != nil {
		return err
	}
	// The lock is held for as long as any reader can see the status.
	newlyHeld := false
	if r.Status != run.Running {
		// Readers look only for the journal of a run whose row says running.
		err = s.journalOf(r.ID).end(ctx)
	} else if newlyHeld, err = s.locks.hold(ctx, r.ID); err != nil {
		return err
	}
	if err == nil {
		err = s.write(ctx, func(tx *transaction) error { return put(tx, ctx, r, d) })
	}
	if err != nil {
		if r.Incomplete {
			s.markLoss(r.ID)
		}
		// A run that is over must not read as running for as long as its recorder lives.
		if newlyHeld || r.Incomplete && r.Status != run.Running {
			return errors.Join(err, s.locks.release(r.ID))
		}
		return err
	}
	d.markSaved()
	if r.Status != run.Running {
		return s.locks.release(r.ID)
	}
	return nil
}

func draftRun(r *run.Run, key sealKey) (*draft, error) {
	if r.ID == "" {
		return nil, errors.New("the run has no id; give it one from run.NewID")
	}
	return newDraft(&sealedRun{r, key.seal(r)})
}

func (tx *transaction) insertRun(ctx context.Context, r *run.Run, d *draft) error {
	rec, err := d.put(ctx, tx)
	if err != nil {
		return err
	}
	var number int64
	err = tx.QueryRowContext(ctx, `INSERT INTO runs (id, status, started_at, parent_id, digest, bodies, data, mode, agent)
		VALUES ($1, $2, $3, NULLIF($4, ''), NULLIF($5, ''), $6, $7, $8, $9) ON CONFLICT DO NOTHING RETURNING number`,
		r.ID, r.Status, r.StartedAt.UnixMicro(), r.ParentID, r.Digest, rec.bodies, rec.data, r.Mode, agentKey(r.Agent)).Scan(&number)
	if errors.Is(err, sql.ErrNoRows) {
		return run.Usagef("run %s is already stored, by its id or its digest; see it with `retake runs`", r.ID)
	}
	return err
}

func (tx *transaction) updateRun(ctx context.Context, r *run.Run, d *draft) error {
	number, _, err := tx.findRun(ctx, r.ID)
	if err != nil {
		return err
	}
	rec, err := d.put(ctx, tx)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `UPDATE runs SET status = $1, started_at = $2, parent_id = NULLIF($3, ''),
		digest = NULLIF($4, ''), bodies = $5, data = $6, mode = $7, agent = $8 WHERE number = $9`,
		r.Status, r.StartedAt.UnixMicro(), r.ParentID, r.Digest, rec.bodies, rec.data, r.Mode, agentKey(r.Agent), number)
	if err != nil {
		return err
	}
	return tx.storeTotals(ctx, number, r.Status)
}

func (tx *transaction) findRun(ctx context.Context, id string) (number int64, status run.Status, err error) {
	err = tx.row(ctx, tx.statements.findRun, id).Scan(&number, &status)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("run %s is not stored, perhaps as %w", id, ErrRemoved)
	}
	return number, status, err
}
