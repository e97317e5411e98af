package report

import (
	"cmp"
	"context"

	"github.com/retake-dev/retake/internal/recording"
	"github.com/retake-dev/retake/internal/replay"
)

// DiffRuns compares the runs that two references name. With no second one, it
// compares a fork's parent with the fork.
func DiffRuns(ctx context.Context, e *replay.Engine, first, second string) (*Comparison, error) {
	b, err := recording.Load(ctx, e.Store, cmp.Or(second, first))
	if err != nil {
		return nil, err
	}
	var a *recording.Recording
	if second == "" {
		a, err = DiffParent(ctx, e.Store, b)
	} else {
		a, err = recording.Load(ctx, e.Store, first)
	}
	if err != nil {
		return nil, err
	}
	return Diff(ctx, e.Store, a, b, e.Rules(), e.Config.Replay.Ignore...)
}
