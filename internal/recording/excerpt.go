package recording

import (
	"context"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/store"
)

// unreadSteps are those before an excerpt.
type unreadSteps struct {
	store *store.Store
	count int
	// stride doubles with each read, so that going far back takes few.
	stride int
}

// LoadExcerpt reads a run's steps from one up to another, as far as it has
// them. Steps has the run's length, but the others in it are blank. So an
// excerpt is good only for Read, Request, Reply and Walk at its own steps,
// which reach back for what they need.
func LoadExcerpt(ctx context.Context, st *store.Store, ref string, from, to int) (*Recording, error) {
	stored, err := st.Run(ctx, ref)
	if err != nil {
		return nil, err
	}
	r := newRecording(st, stored, make([]run.Step, stored.Totals.Steps))
	from, to = r.Within(from, to)
	steps, err := st.StepRange(ctx, stored, from, to)
	if err != nil {
		return nil, err
	}
	copy(r.Steps[from:], steps)
	r.unread = &unreadSteps{store: st, count: from, stride: 4}
	return r, nil
}

// Within cuts a range down to the steps that the run has.
func (r *Recording) Within(from, to int) (start, end int) {
	start = min(max(from, 0), len(r.Steps))
	return start, min(max(to, start), len(r.Steps))
}

// Reach extends an excerpt back to a step. A whole recording has it already.
func (r *Recording) Reach(ctx context.Context, step int) error {
	unread := r.unread
	if unread == nil || step >= unread.count {
		return nil
	}
	from := max(0, min(step, unread.count-unread.stride))
	steps, err := unread.store.StepRange(ctx, r.Run, from, unread.count)
	if err != nil {
		return err
	}
	copy(r.Steps[from:], steps)
	unread.count, unread.stride = from, 2*unread.stride
	return nil
}
