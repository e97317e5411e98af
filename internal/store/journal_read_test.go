package store

import (
	"fmt"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retake-dev/retake/internal/run"
)

// died leaves a run with three steps, of which the tables have only the first, without its reply.
func died(t *testing.T) (s *Store, id, journal string) {
	t.Helper()
	sqliteOnly(t)
	dir := t.TempDir()
	recorder := openAt(t, dir)
	r, j := logging(t, recorder)
	ok(t, recorder.SaveSteps(t.Context(), r.ID, modelStep(0, request(messages(1)...))))
	for i := range 3 {
		ok(t, recorder.LogSteps(t.Context(), r.ID, answered(i, request(messages(i+1)...), fmt.Sprint("reply ", i))))
	}
	j.close()
	ok(t, recorder.Close())
	return openAt(t, dir), r.ID, j.file.Name()
}

func TestAReaderDoesNotWaitOutAWriter(t *testing.T) {
	s, id, _ := died(t)
	var beside *run.Run
	var steps []run.Step
	ok(t, openAt(t, s.dir).Importing(t.Context(), func(*Importer) error {
		beside, steps = load(t, s, id), readWhole(t, s, id)
		part, err := s.StepRange(t.Context(), beside, 1, 2)
		if err != nil || len(part) != 1 {
			t.Fatalf("one step reads as %d: %v", len(part), err)
		}
		// An export tells bodies apart by their ids.
		if ex := part[0].Exchange; ex.Request.ID == 0 || ex.Request.ID == ex.Reply.ID {
			t.Errorf("the bodies have the ids %d and %d", ex.Request.ID, ex.Reply.ID)
		}
		_, err = s.Comparer().Overlap(t.Context(), part[0].Exchange.Request, part[0].Exchange.Reply)
		return err
	}))
	if diff := cmp.Diff(load(t, s, id), beside) + cmp.Diff(readWhole(t, s, id), steps); diff != "" || len(steps) != 3 {
		t.Errorf("beside a writer the run has %d steps, and differs by %s", len(steps), diff)
	}
}

func TestADamagedJournalIsToldFromOneCutShort(t *testing.T) {
	for name, c := range map[string]struct {
		change  func([]byte) []byte
		steps   int
		damaged bool
	}{
		"whole":       {func(b []byte) []byte { return b }, 3, false},
		"cut short":   {func(b []byte) []byte { return b[:len(b)-1] }, 2, false},
		"a wrong bit": {func(b []byte) []byte { b[len(b)-1] ^= 1; return b }, 2, true},
		"a wild size": {func(b []byte) []byte { b[3] = 0xff; return b }, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			s, id, journal := died(t)
			data, err := os.ReadFile(journal)
			ok(t, err)
			ok(t, os.WriteFile(journal, c.change(data), fileMode))
			checked, err := s.Check(t.Context())
			ok(t, err)
			if checked.Steps != c.steps || len(checked.Damaged) > 0 != c.damaged {
				t.Errorf("check found %+v", checked)
			}
			if r := load(t, s, id); r.Totals.Steps != c.steps || r.Incomplete != c.damaged {
				t.Errorf("the run reads as %+v", r)
			}
		})
	}
}

func TestAJournalGoesWithItsRun(t *testing.T) {
	s, id, journal := died(t)
	for _, dryRun := range []bool{true, false} {
		collector, err := s.Collect(t.Context(), dryRun)
		ok(t, err)
		_, err = collector.Remove(t.Context(), []string{id})
		ok(t, err)
		ok(t, collector.Close())
		if kept := fileSize(journal) > 0; kept != dryRun {
			t.Errorf("dry run: %v, journal kept: %v", dryRun, kept)
		}
	}
}
