package store

import (
	"context"
	"fmt"

	"github.com/retake-dev/retake/internal/run"
)

// SaveSteps stores steps of a run, all or none, replacing any with the same
// Index. A body that has Data is stored; one that has an ID, from any run, is
// referred to. On success each body has an ID and no Data, and each step has
// its Owner. On failure the steps are as they were.
func (s *Store) SaveSteps(ctx context.Context, runID string, steps ...*run.Step) error {
	if err := s.journalOf(runID).fold(ctx); err != nil {
		return s.explain(err)
	}
	drafts, err := draftStepsFrom(&s.stems, steps)
	if err == nil {
		err = s.writePrepared(ctx, func(tx *transaction) error { return tx.putSteps(ctx, runID, steps, drafts) })
	}
	if err != nil {
		return s.explain(err)
	}
	for i, step := range steps {
		drafts[i].markSaved()
		step.Owner = runID
	}
	return nil
}

func draftSteps(steps []*run.Step) ([]*draft, error) { return draftStepsFrom(nil, steps) }

func draftStepsFrom(known *stems, steps []*run.Step) ([]*draft, error) {
	drafts := make([]*draft, len(steps))
	for i, step := range steps {
		if step.Index < 0 {
			return nil, fmt.Errorf("a step has index %d; number steps from 0", step.Index)
		}
		var err error
		if drafts[i], err = newDraftFrom(known, step); err != nil {
			return nil, fmt.Errorf("step %d: %w", step.Index, err)
		}
	}
	return drafts, nil
}

func (tx *transaction) putSteps(ctx context.Context, runID string, steps []*run.Step, drafts []*draft) error {
	number, status, err := tx.findRun(ctx, runID)
	if err != nil {
		return err
	}
	for i, step := range steps {
		rec, err := drafts[i].put(ctx, tx)
		if err != nil {
			return fmt.Errorf("step %d of run %s: %w", step.Index, runID, err)
		}
		activeAt, usage := max(step.StartedAt.UnixMicro(), step.EndedAt.UnixMicro()), paidFor(step)
		_, err = tx.exec(ctx, tx.statements.putStep, number, step.Index, activeAt, usage.Input, usage.Cached, usage.Output, rec.bodies, rec.data)
		if err != nil {
			return err
		}
	}
	return tx.storeTotals(ctx, number, status)
}
