package store

import (
	"errors"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/retake-dev/retake/internal/run"
)

func wantRuns(t *testing.T, s *Store, filter Filter, want string) {
	t.Helper()
	runs, err := s.Runs(t.Context(), filter)
	ok(t, err)
	var ids []string
	for _, r := range runs {
		ids = append(ids, r.ID)
	}
	if got := strings.Join(ids, " "); got != want {
		t.Errorf("%+v selects %q, want %q", filter, got, want)
	}
}

func TestFindingARun(t *testing.T) {
	s := openNew(t)
	_, err := s.Run(t.Context(), "last")
	wantError(t, err, "no runs yet", "retake record")

	for _, id := range []string{"run-abc", "run-abc123", "run-abd456", "fork-abd789"} {
		create(t, s, run.Run{ID: id, Status: run.Completed})
	}
	for ref, want := range map[string]string{
		"last": "fork-abd789", "run-abc": "run-abc", "abc1": "run-abc123", "run-abd": "run-abd456", "abd7": "fork-abd789", "fork": "fork-abd789",
	} {
		if got := load(t, s, ref).ID; got != want {
			t.Errorf("%q finds %s, want %s", ref, got, want)
		}
	}
	for ref, want := range map[string]string{
		"abd": "matches fork-abd789, run-abd456", "run-abd457": "nearest are run-abd456", "%": "unknown run", "": "unknown run",
	} {
		_, err := s.Run(t.Context(), ref)
		wantError(t, err, want)
		if run.ExitCode(err) != run.ExitUsage {
			t.Errorf("%q is not a usage error", ref)
		}
	}
}

func TestListingRuns(t *testing.T) {
	s := openNew(t)
	gone := openAt(t, s.dir)
	at := func(minute time.Duration) time.Time { return epoch.Add(minute * time.Minute) }
	create(t, s, run.Run{ID: "live", Status: run.Running, StartedAt: at(2)})
	create(t, s, run.Run{ID: "done", Status: run.Completed, StartedAt: at(1)})
	create(t, s, run.Run{ID: "old", Status: run.Failed, StartedAt: at(3), ParentID: "done"})
	create(t, s, run.Run{ID: "new", Status: run.Failed, StartedAt: at(5)})
	create(t, gone, run.Run{ID: "dead", Status: run.Running, StartedAt: at(4), ParentID: "done"})
	ok(t, gone.Close())

	wantRuns(t, s, Filter{}, "new dead old live done")
	wantRuns(t, s, Filter{Limit: 2}, "new dead")
	wantRuns(t, s, Filter{Status: run.Completed}, "done")
	wantRuns(t, s, Filter{Status: run.Running, Limit: 1}, "live")
	wantRuns(t, s, Filter{Status: run.Failed}, "new dead old")
	wantRuns(t, s, Filter{Status: run.Failed, Limit: 2}, "new dead")
	wantRuns(t, s, Filter{Status: run.Failed, ParentID: "done"}, "dead old")
}

func TestListingNeitherScansNorSorts(t *testing.T) {
	sqliteOnly(t)
	s := openNew(t)
	for filter, index := range map[Filter]string{
		{Limit: 20}:                     "runs_by_start",
		{Limit: 20, Status: run.Failed}: "runs_by_status",
		{ParentID: "run-1"}:             "runs_by_parent",
	} {
		query, args := filter.query()
		plan, err := selectAll(t.Context(), s.db, func(detail *string) []any { return []any{new(int), new(int), new(int), detail} },
			"EXPLAIN QUERY PLAN "+query, args...)
		ok(t, err)
		if len(plan) != 1 || !strings.Contains(plan[0], index) {
			t.Errorf("%+v has the plan %q", filter, plan)
		}
	}
}

func TestCreatingARunTwiceKeepsTheFirst(t *testing.T) {
	s := openNew(t)
	r := start(t, s)
	wantError(t, s.CreateRun(t.Context(), r), "already stored")
	wantError(t, s.SaveRun(t.Context(), &run.Run{ID: "run-unknown", Status: run.Running}), "not stored")
	wantRuns(t, s, Filter{Status: run.Running}, r.ID)
	if alive, err := s.locks.alive("run-unknown"); alive || err != nil {
		t.Errorf("a run that was not stored is held alive: %v", err)
	}
}

// transcripts yields a run of one step for each pair of id and digest, then end if it is set.
func transcripts(end error, pairs ...[2]string) iter.Seq2[Imported, error] {
	return func(yield func(Imported, error) bool) {
		for _, pair := range pairs {
			r := &run.Run{ID: pair[0], Digest: pair[1], Mode: run.Import, Status: run.Completed}
			if !yield(Imported{r, []*run.Step{modelStep(0, "from "+pair[1])}}, nil) {
				return
			}
		}
		if end != nil {
			yield(Imported{}, end)
		}
	}
}

func TestImportIsAllOrNothing(t *testing.T) {
	s := openNew(t)
	broken := errors.New("line 3 is broken")
	if _, _, err := s.Import(t.Context(), transcripts(broken, [2]string{"a", "x"})); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	_, _, err := s.Import(t.Context(), transcripts(nil, [2]string{"a", "x"}, [2]string{"a", "y"}))
	wantError(t, err, "already stored")
	wantRuns(t, s, Filter{}, "")
	// On a server they stay as garbage.
	if pieces := count(t, s, `SELECT count(*) FROM pieces`); pieces != 0 && !s.distant {
		t.Errorf("%d pieces stayed", pieces)
	}
}

func TestImportStoresADigestOnce(t *testing.T) {
	s := openNew(t)
	_, _, err := s.Import(t.Context(), transcripts(nil, [2]string{"a", "x"}))
	ok(t, err)
	ids, existed, err := s.Import(t.Context(), transcripts(nil, [][2]string{{"b", "x"}, {"c", "y"}, {"d", "y"}, {"e", ""}, {"f", ""}}...))
	ok(t, err)
	if got := strings.Join(ids, " "); got != "a c c e f" || existed != 2 {
		t.Errorf("got ids %q, of which %d existed", got, existed)
	}
	wantRuns(t, s, Filter{}, "f e c a")
	wantSteps(t, s, load(t, s, "c"), "c live from y")
	wantTotals(t, load(t, s, "c"), 1, 1)
}
