package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/retake-dev/retake/internal/run"
)

const refuseSteps = `CREATE TRIGGER refuse BEFORE INSERT ON steps BEGIN SELECT RAISE(ABORT, 'no room'); END`

// logging starts a run whose journal is folded only on demand.
func logging(t testing.TB, s *Store) (*run.Run, *journal) {
	t.Helper()
	r := start(t, s)
	j := s.openJournal(t.Context(), r.ID)
	j.timer.Stop()
	j.timer = time.AfterFunc(time.Hour, func() {})
	return r, j
}

func answered(index int, request, reply string) *run.Step {
	step := modelStep(index, request)
	step.Exchange.Reply = run.NewBody([]byte(reply))
	return step
}

// readWhole returns a run's steps as they were given to the store.
func readWhole(t testing.TB, s *Store, id string) []run.Step {
	t.Helper()
	r, err := s.Run(t.Context(), id)
	ok(t, err)
	if r.Incomplete {
		t.Fatalf("run %s reads as incomplete", id)
	}
	steps := stepsOf(t, s, r)
	for i := range steps {
		steps[i].Owner = ""
		if ex := steps[i].Exchange; ex != nil {
			for _, body := range []*run.Body{&ex.Request, &ex.Reply} {
				data, err := s.Read(t.Context(), *body)
				ok(t, err)
				*body = run.NewBody(data)
			}
		}
	}
	return steps
}

func TestLoggedStepsReadBackWheneverTheyAreFolded(t *testing.T) {
	sqliteOnly(t)
	texts := []string{"short", "\x00nul", "not \xff UTF-8", strings.Repeat("long\n", 100)}
	dir := t.TempDir()
	recorder, reader := openAt(t, dir), openAt(t, dir)
	rapid.Check(t, func(rt *rapid.T) {
		r, j := logging(t, recorder)
		var makers []func() *run.Step
		var threads [3][]string
		compare := func() {
			var want []run.Step
			for _, maker := range makers {
				want = append(want, *maker())
			}
			if rapid.Bool().Draw(rt, "full") {
				execute(t, reader, refuseSteps)
				defer execute(t, reader, `DROP TRIGGER refuse`)
			}
			if got := readWhole(t, reader, r.ID); !reflect.DeepEqual(got, want) {
				rt.Fatalf("the steps differ:\n%.2000s", cmp.Diff(want, got))
			}
		}
		save := func(index int) {
			put := recorder.LogSteps
			if rapid.IntRange(0, 7).Draw(rt, "direct") == 0 {
				put = recorder.SaveSteps
			}
			ok(rt, put(t.Context(), r.ID, makers[index]()))
		}
		for range rapid.IntRange(1, 25).Draw(rt, "actions") {
			index, text := len(makers), rapid.SampledFrom(texts).Draw(rt, "text")
			switch action := rapid.IntRange(0, 9).Draw(rt, "action"); {
			case action < 4:
				thread := rapid.IntRange(0, len(threads)-1).Draw(rt, "thread")
				for range rapid.SampledFrom([]int{0, 2, 2, 20, 300}).Draw(rt, "messages") {
					threads[thread] = append(threads[thread], message(len(threads[thread])))
				}
				sent := request(threads[thread]...)
				makers = append(makers, func() *run.Step {
					step := modelStep(index, sent)
					step.Thread = thread
					return step
				})
				save(index)
			case action < 5:
				makers = append(makers, func() *run.Step {
					return &run.Step{Index: index, Kind: run.ToolStep, Call: &run.Call{Args: text, Output: &run.Output{Value: []byte(`{ "a" : 1 }`)}}}
				})
				save(index)
			case action < 8 && index > 0:
				index = rapid.IntRange(0, index-1).Draw(rt, "again")
				earlier := makers[index]
				makers[index] = func() *run.Step {
					step := earlier()
					if step.Exchange != nil {
						step.Exchange.Reply = run.NewBody([]byte(text))
					} else {
						step.Call.Result = &run.Result{Text: text}
					}
					return step
				}
				save(index)
			case action == 8:
				ok(rt, j.fold(t.Context()))
			default:
				compare()
			}
		}
		if rapid.Bool().Draw(rt, "dies") {
			j.close()
		} else {
			ok(rt, j.end(t.Context()))
		}
		compare()
	})
}

func TestAJournalGrowsOnlyByWhatIsNew(t *testing.T) {
	sqliteOnly(t)
	s := openNew(t)
	r, j := logging(t, s)
	all := messages(1004)
	ok(t, s.LogSteps(t.Context(), r.ID, modelStep(0, request(all[:1000]...))))
	ok(t, s.LogSteps(t.Context(), r.ID, modelStep(1, request(all[:1002]...))))
	if size := fileSize(j.file.Name()); size == 0 || size > 2000 {
		t.Fatalf("two more messages took %d bytes of the journal", size)
	}
	all[0] = message(5000)
	ok(t, s.LogSteps(t.Context(), r.ID, modelStep(2, request(all...))))
	if size := fileSize(j.file.Name()); size != 0 || count(t, s, `SELECT count(*) FROM steps`) != 3 {
		t.Fatalf("a request with another beginning was to go to the database, but the journal has %d bytes", size)
	}
}

func TestAJournalThatIsCutShortKeepsItsWholeEntries(t *testing.T) {
	sqliteOnly(t)
	dir := t.TempDir()
	s := openAt(t, dir)
	r, j := logging(t, s)
	for i := range 3 {
		ok(t, s.LogSteps(t.Context(), r.ID, answered(i, request(messages(i+1)...), fmt.Sprint("reply ", i))))
	}
	j.close()
	ok(t, s.Close())
	ok(t, os.Truncate(j.file.Name(), fileSize(j.file.Name())-1))

	s = openAt(t, dir)
	if dead := load(t, s, r.ID); dead.Status != run.Failed || dead.Totals.Steps != 2 {
		t.Fatalf("the run is %s with %d steps", dead.Status, dead.Totals.Steps)
	}
	wantBody(t, s, readWhole(t, s, r.ID)[1].Exchange.Reply, []byte("reply 1"))
}

func TestALateFoldUndoesNoLaterSave(t *testing.T) {
	sqliteOnly(t)
	dir := t.TempDir()
	recorder, reader := openAt(t, dir), openAt(t, dir)
	r, j := logging(t, recorder)
	ok(t, recorder.LogSteps(t.Context(), r.ID, modelStep(0, "request")))
	seen, _ := readEntries(bytes.Clone(j.unfolded))
	ok(t, recorder.SaveSteps(t.Context(), r.ID, answered(0, "request", "reply")))
	ok(t, reader.fold(t.Context(), r.ID, seen, nil))
	wantBody(t, reader, readWhole(t, reader, r.ID)[0].Exchange.Reply, []byte("reply"))
}

func TestARunThatRestsAndWakesGoesOnInANewJournal(t *testing.T) {
	sqliteOnly(t)
	s := openNew(t)
	r := start(t, s)
	for i := range 3 {
		ok(t, s.LogSteps(t.Context(), r.ID, modelStep(i, request(messages(i+1)...))))
		r.Status = run.Completed
		ok(t, s.SaveRun(t.Context(), r))
		if _, err := os.Stat(s.runFile(r.ID, journalSuffix)); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("a run that is over has a journal: %v", err)
		}
		if got := load(t, s, r.ID).Totals.Steps; got != i+1 {
			t.Fatalf("the run has %d steps after %d", got, i+1)
		}
		r.Status = run.Running
		ok(t, s.SaveRun(t.Context(), r))
	}
}

func TestAJournalOutlastsADatabaseThatRefusesWrites(t *testing.T) {
	sqliteOnly(t)
	s := openNew(t)
	r, j := logging(t, s)
	execute(t, s, refuseSteps)
	ok(t, s.LogSteps(t.Context(), r.ID, answered(0, "request", "reply")))
	wantError(t, j.fold(t.Context()), "no room")
	wantError(t, s.LogSteps(t.Context(), r.ID, modelStep(1, "lost")), "no room")
	wantBody(t, s, readWhole(t, s, r.ID)[0].Exchange.Reply, []byte("reply"))
	r.Status = run.Completed
	wantError(t, s.SaveRun(t.Context(), r), "no room")

	execute(t, s, `DROP TRIGGER refuse`)
	ok(t, s.SaveRun(t.Context(), r))
	wantBody(t, s, readWhole(t, s, r.ID)[0].Exchange.Reply, []byte("reply"))
}

func FuzzJournalEntry(f *testing.F) {
	latest := map[int]sentRequest{0: {data: []byte("a request")}}
	whole, _ := appendEntry(nil, 1, []*run.Step{answered(1, "a request again", "\xff"), {Call: &run.Call{Args: "\x00"}}}, latest)
	f.Add(whole)
	f.Add(whole[entryHeadBytes:])
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, _ := readEntries(data)
		if e, ok := parseEntry(data); ok {
			entries = append(entries, e)
		}
		for _, e := range entries {
			for _, logged := range e.Steps {
				err := rebuilder{earlier: func(int) ([]byte, error) { return latest[0].data, nil }}.makeWhole(0, logged)
				if err != nil && !errors.Is(err, ErrDamaged) {
					t.Fatal(err)
				}
			}
		}
	})
}

// frozenJournal is in format 1, and must read the same in every later release.
const frozenJournal = "testdata/format-1.journal"

func TestAFrozenJournalFolds(t *testing.T) {
	sqliteOnly(t)
	data, err := os.ReadFile(frozenJournal)
	ok(t, err)
	s := openNew(t)
	r := start(t, s)
	ok(t, os.WriteFile(s.runFile(r.ID, journalSuffix), data, fileMode))
	want := []run.Step{
		*answered(0, `{"messages":["one"]}`, "first"),
		{Index: 1, Kind: run.ToolStep, Call: &run.Call{Name: "tool", Result: &run.Result{Text: "not \xff UTF-8"}}},
		*answered(2, `{"messages":["one","two"]}`, "second"),
	}
	if diff := cmp.Diff(want, readWhole(t, s, r.ID)); diff != "" {
		t.Error(diff)
	}
}

func TestGcKeepsAJournalUntilItsRunGoes(t *testing.T) {
	sqliteOnly(t)
	dir := t.TempDir()
	recorder, s := openAt(t, dir), openAt(t, dir)
	r, j := logging(t, recorder)
	ok(t, recorder.LogSteps(t.Context(), r.ID, answered(0, "request", "reply")))
	j.close()
	ok(t, recorder.Close())
	ok(t, os.Chtimes(j.file.Name(), epoch, epoch))
	if s.removeDeadLocks([]string{r.ID}, time.Now()); fileSize(j.file.Name()) == 0 {
		t.Fatal("the journal of a stored run was removed")
	}
	if s.removeDeadLocks(nil, time.Now()); fileSize(j.file.Name()) != 0 {
		t.Fatal("a journal outlasts its run")
	}
}
