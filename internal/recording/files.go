package recording

import (
	"context"
	"slices"

	"github.com/retake-dev/retake/internal/run"
)

// Files lists the snapshots that, applied in order to an empty folder, give the
// workspace after the first history steps. It is empty if none were taken.
func (r *Recording) Files(ctx context.Context, history int) ([]run.SnapshotID, error) {
	// The nearest live run that had begun by then has the files to start from.
	base := r.Run
	for base.ParentID != "" && (base.Mode == run.Fork || history < base.Shared) {
		var err error
		if base, err = r.store.Run(ctx, base.ParentID); err != nil {
			return nil, err
		}
	}
	if base.FilesBefore == 0 {
		return nil, nil
	}
	return append([]run.SnapshotID{base.FilesBefore}, r.Changes(base.Shared, history)...), nil
}

// Changes lists the snapshots of the steps from start up to end, in the order in
// which their calls ended.
func (r *Recording) Changes(start, end int) []run.SnapshotID {
	steps := slices.DeleteFunc(slices.Clone(r.Steps[min(start, end):end]), func(s run.Step) bool { return s.Call == nil || s.Call.Files == 0 })
	slices.SortStableFunc(steps, func(a, b run.Step) int { return a.EndedAt.Compare(b.EndedAt) })
	ids := make([]run.SnapshotID, len(steps))
	for i, step := range steps {
		ids[i] = step.Call.Files
	}
	return ids
}
