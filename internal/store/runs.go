package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/retake-dev/retake/internal/run"
)

const newestFirst = ` ORDER BY started_at DESC, number DESC`

// Filter selects runs. Its zero value selects them all.
type Filter struct {
	Status run.Status
	// Limit is the most runs to return; 0 means no limit.
	Limit int
	// ParentID selects the direct forks of a run.
	ParentID string
}

// Runs lists runs, newest first.
func (s *Store) Runs(ctx context.Context, filter Filter) ([]*run.Run, error) {
	rows, err := s.candidates(ctx, filter)
	if err != nil {
		return nil, s.explain(err)
	}
	var runs []*run.Run
	for _, row := range rows {
		r, err := s.loadRun(ctx, row)
		if err != nil {
			return nil, s.explain(err)
		}
		if filter.Status != "" && r.Status != filter.Status {
			continue
		}
		if runs = append(runs, r); len(runs) == filter.Limit {
			break
		}
	}
	return runs, nil
}

// candidates returns the rows that may pass a filter. A row that says running
// may prove failed, so no limit can apply to those yet.
func (s *Store) candidates(ctx context.Context, filter Filter) ([]runRow, error) {
	if filter.Status != run.Running && filter.Status != run.Failed {
		return s.runRows(ctx, filter)
	}
	rows, err := s.runRows(ctx, Filter{Status: run.Running, ParentID: filter.ParentID})
	if err != nil || filter.Status == run.Running {
		return rows, err
	}
	failed, err := s.runRows(ctx, filter)
	if err != nil {
		return nil, err
	}
	rows = append(rows, failed...)
	slices.SortFunc(rows, func(a, b runRow) int {
		return cmp.Or(cmp.Compare(b.startedAt, a.startedAt), cmp.Compare(b.number, a.number))
	})
	// A run that failed between the two queries is in both.
	return slices.CompactFunc(rows, func(a, b runRow) bool { return a.number == b.number }), nil
}

func (s *Store) runRows(ctx context.Context, filter Filter) ([]runRow, error) {
	query, args := filter.query()
	return selectAll(ctx, s.db, (*runRow).fields, query, args...)
}

func (f Filter) query() (query string, args []any) {
	bind := func(value any) string {
		args = append(args, value)
		return fmt.Sprintf("$%d", len(args))
	}
	var conditions []string
	if f.ParentID != "" {
		conditions = append(conditions, "parent_id = "+bind(f.ParentID))
	}
	if f.Status != "" {
		conditions = append(conditions, "status = "+bind(f.Status))
	}
	query = selectRuns
	if len(conditions) > 0 {
		query += "WHERE " + strings.Join(conditions, " AND ")
	}
	query += newestFirst
	if f.Limit > 0 {
		query += " LIMIT " + bind(f.Limit)
	}
	return query, args
}
