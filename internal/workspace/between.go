package workspace

import (
	"context"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/store"
)

// Between lists the net changes from one state of a folder to another. Each
// state is the snapshots that give it, applied in order to an empty folder.
func Between(ctx context.Context, st *store.Store, from, to []run.SnapshotID) ([]Change, error) {
	before, err := loadTree(ctx, st, from)
	if err != nil {
		return nil, err
	}
	after, err := loadTree(ctx, st, to)
	return describe(before.changesTo(after)), err
}
