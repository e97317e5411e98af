package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/retake-dev/retake/internal/run"
)

// leftovers is what a run's journal holds and the tables lack.
type leftovers struct {
	entries []entry
	// garbled is damage only if the recorder is dead: a reader can meet a write half done.
	garbled bool
}

func (s *Store) readJournal(ctx context.Context, runID string) (left leftovers, _ error) {
	if !s.isLocal() {
		return left, nil
	}
	data, err := os.ReadFile(s.runFile(runID, journalSuffix))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 {
		return left, nil
	} else if err != nil {
		return left, err
	}
	var folded int64
	err = s.db.QueryRowContext(ctx, `SELECT folded FROM runs WHERE id = $1 AND status = $2`, runID, run.Running).Scan(&folded)
	if err != nil {
		return left, ignoreNoRows(err)
	}
	left.entries, left.garbled = readEntries(data)
	left.entries = entriesAfter(folded, left.entries)
	return left, nil
}

// foldLeftovers lets a reader miss nothing that was saved, whether or not the recorder
// lives. If the tables cannot be written at once, it returns the steps that they lack.
func (s *Store) foldLeftovers(ctx context.Context, runID string) (unfolded []*run.Step, garbled bool, err error) {
	left, err := s.readJournal(ctx, runID)
	if len(left.entries) == 0 {
		return nil, left.garbled, err
	}
	briefly, cancel := context.WithTimeout(ctx, foldAfter)
	defer cancel()
	if s.fold(briefly, runID, left.entries, nil) == nil {
		return nil, left.garbled, nil
	}
	// The attempt has used up the entries.
	if left, err = s.readJournal(ctx, runID); err == nil {
		unfolded, err = s.stepsIn(ctx, runID, left.entries)
	}
	return unfolded, left.garbled, err
}

// stepsIn returns steps whose new bodies have their Data, and ids below 0.
func (s *Store) stepsIn(ctx context.Context, runID string, entries []entry) (steps []*run.Step, err error) {
	err = s.rebuild(ctx, runID, entries, nil, func(step *run.Step) error {
		step.Owner = runID
		steps = append(steps, Rewrite(step, withOwnID, unchanged, unchanged))
		return nil
	})
	return steps, err
}

// withOwnID is for readers that tell bodies apart by their ids.
func withOwnID(b *run.Body) run.Body {
	if len(b.Data) == 0 {
		return *b
	}
	sum := hashOf(b.Data)
	return run.Body{ID: -1 - int64(binary.LittleEndian.Uint64(sum[:])>>1), Size: len(b.Data), Data: bytes.Clone(b.Data)}
}

// overlaid adds to stored steps the unfolded ones from first up to limit, which are newer.
func overlaid(stored, unfolded []*run.Step, first, limit int) []*run.Step {
	if len(unfolded) == 0 {
		return stored
	}
	latest := map[int]*run.Step{}
	for _, step := range slices.Concat(stored, unfolded) {
		if first <= step.Index && step.Index < limit {
			latest[step.Index] = step
		}
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b *run.Step) int { return a.Index - b.Index })
}
