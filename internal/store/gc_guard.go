package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/retake-dev/retake/internal/run"
)

// ErrRemoved is in the chain of an error about saving what refers to something that
// a collector took first. Nothing was saved, and doing the work again may succeed.
var ErrRemoved = errors.New("`retake gc` has just removed it")

// AgainIfRemoved repeats work that a collector got in the way of.
func AgainIfRemoved(work func() error) (err error) {
	const attempts = 10
	for range attempts {
		if err = work(); !errors.Is(err, ErrRemoved) {
			break
		}
	}
	return err
}

// insertNewRun is insertRun for a run that was prepared outside the transaction.
func (tx *transaction) insertNewRun(ctx context.Context, r *run.Run, d *draft) error {
	var found int
	if r.Mode == run.Fork || r.Shared > 0 {
		if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM runs WHERE id = $1`, r.ParentID).Scan(&found); err != nil {
			return err
		} else if found == 0 {
			return fmt.Errorf("run %s is gone: %w; `retake runs` lists the others", r.ParentID, ErrRemoved)
		}
	}
	if r.FilesBefore != 0 {
		if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM snapshots WHERE id = $1`, r.FilesBefore).Scan(&found); err != nil {
			return err
		} else if found == 0 {
			return fmt.Errorf("snapshot %d is gone: %w; try again", r.FilesBefore, ErrRemoved)
		}
	}
	return tx.insertRun(ctx, r, d)
}

// requireContents looks inside the files of a snapshot. No row has kept them since
// SaveContents, which may have made a new group of pieces that were about to go.
func (tx *transaction) requireContents(ctx context.Context, snapshot *Snapshot) error {
	var pending []ref
	for _, change := range snapshot.Changes {
		pending = append(pending, ref(change.Before.Content.ID), ref(change.After.Content.ID))
	}
	for i := 0; i < len(pending); i++ {
		if pending[i]&groupBit == 0 {
			continue
		}
		if err := tx.requireBody(ctx, pending[i]); err != nil {
			return err
		}
		var stored []byte
		if err := tx.QueryRowContext(ctx, `SELECT data FROM pieces WHERE id = $1`, pending[i].piece()).Scan(&stored); err != nil {
			return err
		}
		data, err := decompress(stored)
		if err != nil {
			return damagedf("piece %d: %w", pending[i].piece(), err)
		}
		members, err := decodeRefs(data)
		for j := 0; j < len(members) && err == nil; j++ {
			if members[j].piece() >= pending[i].piece() {
				return damagedf("piece %d is nested in itself", pending[i].piece())
			}
			err = tx.requireBody(ctx, members[j])
		}
		if pending = append(pending, members...); err != nil {
			return err
		}
	}
	return nil
}
