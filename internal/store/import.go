package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"iter"
	"time"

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
	err = s.Importing(ctx, func(importer *Importer) error {
		for imported, err := range runs {
			if err != nil {
				sourceErr = err
				return err
			}
			id, err := importer.WithDigest(ctx, imported.Run.Digest)
			if id != "" {
				existed++
			} else if err == nil {
				id, err = imported.Run.ID, importer.Add(ctx, imported)
			}
			if err != nil {
				return err
			}
			ids = append(ids, id)
		}
		return nil
	})
	if err != nil {
		return nil, 0, cmp.Or(sourceErr, err)
	}
	return ids, existed, nil
}

// Importer adds to the store bit by bit, so that a run need not fit in memory.
type Importer struct {
	tx  *transaction
	key sealKey
}

// Importing keeps all that add stores, or none of it. Other writers wait until it is done.
func (s *Store) Importing(ctx context.Context, add func(*Importer) error) error {
	return s.explain(s.writeBeside(ctx, noImport, func(tx *transaction) error { return add(&Importer{tx, s.key}) }))
}

// WithDigest returns the id of the run that has a digest, or "".
func (i *Importer) WithDigest(ctx context.Context, digest string) (id string, err error) {
	err = i.tx.QueryRowContext(ctx, `SELECT id FROM runs WHERE digest = $1`, digest).Scan(&id)
	return id, ignoreNoRows(err)
}

// Has reports whether an id is taken, and whether by a run that was made here at the given time.
func (i *Importer) Has(ctx context.Context, id string, startedAt time.Time) (taken, original bool, err error) {
	err = i.tx.QueryRowContext(ctx, `SELECT started_at = $1 FROM runs WHERE id = $2`, startedAt.UnixMicro(), id).Scan(&original)
	return err == nil, original, ignoreNoRows(err)
}

func ignoreNoRows(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// Add stores a run with its steps, or with the first of them.
func (i *Importer) Add(ctx context.Context, imported Imported) error {
	d, err := draftRun(imported.Run, i.key)
	if err != nil {
		return err
	}
	if err := i.tx.insertRun(ctx, imported.Run, d); err != nil {
		return err
	}
	return i.AddSteps(ctx, imported.Run.ID, imported.Steps)
}

// AddSteps stores further steps of a run.
func (i *Importer) AddSteps(ctx context.Context, runID string, steps []*run.Step) error {
	drafts, err := draftSteps(steps)
	if err != nil {
		return err
	}
	return i.tx.putSteps(ctx, runID, steps, drafts)
}

// AddContent is SaveContents for one file that is not empty.
func (i *Importer) AddContent(ctx context.Context, content []byte) (run.Body, error) {
	root, err := i.tx.putBody(ctx, splitBySize(content))
	return run.Body{ID: int64(root), Size: len(content)}, err
}

// AddSnapshot stores a snapshot whose contents came from AddContent.
func (i *Importer) AddSnapshot(ctx context.Context, snapshot *Snapshot) (run.SnapshotID, error) {
	d, err := newDraft(snapshot)
	if err != nil {
		return 0, err
	}
	return i.tx.insertSnapshot(ctx, d)
}
