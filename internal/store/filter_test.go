package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/retake-dev/retake/internal/run"
)

func TestPagesOfFilteredRuns(t *testing.T) {
	s := openNew(t)
	var want []string
	for i := range 40 {
		r := create(t, s, run.Run{
			ID: fmt.Sprint("run-", i), StartedAt: epoch, Agent: []string{"Mailer", "other"}[i%2],
			Mode: []run.Mode{run.Live, run.Live, run.Import}[i%3], Status: []run.Status{run.Failed, run.Failed, run.Failed, run.Running, run.Completed}[i%5],
		})
		if r.Agent == "Mailer" && r.Mode == run.Live && r.Status == run.Failed {
			want = slices.Insert(want, 0, r.ID)
		}
	}
	var got []string
	for filter := (Filter{Agent: "mailer", Mode: run.Live, Status: run.Failed, Limit: 3}); ; filter.Before = got[len(got)-1] {
		page, err := s.Runs(t.Context(), filter)
		ok(t, err)
		for _, r := range page {
			got = append(got, r.ID)
		}
		if len(page) < filter.Limit {
			break
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	_, err := s.Runs(t.Context(), Filter{Before: "run-gone"})
	wantError(t, err, `unknown run "run-gone"`)
}
