package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"iter"

	"github.com/retake-dev/retake/internal/run"
)

// Imported is a whole run that comes from outside the store.
type Imported struct {
	Run   *run.Run
	Steps []*run.Step
}

// Import stores all of the runs or none, and returns their ids in order. A run
// whose Digest is already stored is not stored again: it gets the existing id,
// and counts in existed. An error from runs is returned as it is.
//
// Import neither changes nor keeps what runs yields. Other writers wait until
// it is done, so runs must not write to the store.
func (s *Store) Import(ctx context.Context, runs iter.Seq2[Imported, error]) (ids []string, existed int, err error) {
	var sourceErr error
	err = s.write(ctx, func(tx *transaction) error {
		for imported, err := range runs {
			if err != nil {
				sourceErr = err
				return err
			}
			id, err := tx.findDigest(ctx, imported.Run.Digest)
			if err == nil {
				existed++
			} else if errors.Is(err, sql.ErrNoRows) {
				id, err = imported.Run.ID, tx.importRun(ctx, imported)
			}
			if err != nil {
				return err
			}
			ids = append(ids, id)
		}
		return nil
	})
	if err != nil {
		return nil, 0, cmp.Or(sourceErr, s.explain(err))
	}
	return ids, existed, nil
}

func (tx *transaction) findDigest(ctx context.Context, digest string) (id string, err error) {
	err = tx.QueryRowContext(ctx, `SELECT id FROM runs WHERE digest = $1`, digest).Scan(&id)
	return id, err
}

func (tx *transaction) importRun(ctx context.Context, imported Imported) error {
	d, err := draftRun(imported.Run)
	if err != nil {
		return err
	}
	drafts, err := draftSteps(imported.Steps)
	if err != nil {
		return err
	}
	if err := tx.insertRun(ctx, imported.Run, d); err != nil {
		return err
	}
	return tx.putSteps(ctx, imported.Run.ID, imported.Steps, drafts)
}
