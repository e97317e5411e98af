package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/retake-dev/retake/internal/run"
)

const stepLost = "this step is missing: recording failed while it ran"

type stepRow struct {
	index int
	record
}

func (r *stepRow) fields() []any { return []any{&r.index, &r.bodies, &r.data} }

// Steps returns a run's steps, each at its Index. A fork begins with the first
// Shared steps of its parent, except where it stored a step of its own. A step
// that was never stored reads as an opaque one that errored.
func (s *Store) Steps(ctx context.Context, r *run.Run) ([]run.Step, error) {
	steps, err := s.steps(ctx, r, math.MaxInt, nil)
	return steps, s.explain(err)
}

// steps returns the steps of r below limit. forks are the runs that led to r.
func (s *Store) steps(ctx context.Context, r *run.Run, limit int, forks []string) ([]run.Step, error) {
	steps, err := s.history(ctx, r, min(limit, r.Shared), forks)
	if err != nil {
		return nil, err
	}
	rows, err := selectAll(ctx, s.db, (*stepRow).fields, `SELECT step, bodies, data FROM steps
		WHERE run = (SELECT number FROM runs WHERE id = $1) AND step < $2 ORDER BY step`, r.ID, limit)
	if err != nil {
		return nil, err
	}
	steps = slices.Grow(steps, len(rows))
	for _, row := range rows {
		step, err := decode[run.Step](ctx, s, row.record)
		if err != nil {
			return nil, fmt.Errorf("step %d of run %s: %w", row.index, r.ID, err)
		}
		step.Index, step.Owner = row.index, r.ID
		if steps = fillGap(steps, row.index, r.ID); row.index < len(steps) {
			steps[row.index] = *step
		} else {
			steps = append(steps, *step)
		}
	}
	return steps, nil
}

// history returns the first count steps of r's parent.
func (s *Store) history(ctx context.Context, r *run.Run, count int, forks []string) ([]run.Step, error) {
	if count <= 0 {
		return nil, nil
	}
	if slices.Contains(forks, r.ID) {
		return nil, damagedf("run %s is its own ancestor", r.ID)
	}
	row, err := s.runRow(ctx, r.ParentID)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, damagedf("run %s takes its history from %q, which is not stored", r.ID, r.ParentID)
	}
	if err != nil {
		return nil, err
	}
	parent, err := decode[run.Run](ctx, s, row.record)
	if err != nil {
		return nil, fmt.Errorf("run %s: %w", row.id, err)
	}
	steps, err := s.steps(ctx, parent, count, append(forks, r.ID))
	if err != nil {
		return nil, err
	}
	return fillGap(steps, count, parent.ID), nil
}

func fillGap(steps []run.Step, length int, owner string) []run.Step {
	for len(steps) < length {
		steps = append(steps, run.Step{
			Index: len(steps), Kind: run.OpaqueStep, Owner: owner, Parent: run.NoStep, Source: run.SourceLive,
			Exchange: &run.Exchange{Outcome: run.Errored, Error: stepLost},
		})
	}
	return steps
}
