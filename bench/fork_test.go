package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/recording"
	"github.com/retake-dev/retake/internal/store"
)

// BenchmarkFork times `retake replay --driver loop` from its start until its
// first live request has arrived. The fork at call 100 is of the same long run,
// or of one that ends there and so has less to load.
func BenchmarkFork(b *testing.B) {
	runs, built := airlineRuns(b), programs{retake: build(b, "cmd/retake")}
	short, long := forker(b, built, joinedRun(b, runs, 100)), forker(b, built, joinedRun(b, runs, 1000))
	target := scaling{short: "100", long: "1000", rounds: 41, most: 3}
	b.Run("same run", func(b *testing.B) { target.measure(b, long(100), long(1000)) })
	b.Run("short run", func(b *testing.B) { target.measure(b, short(100), long(1000)) })
}

// forker records a run. For a call, counted from 1, it gives a function that forks there and reports the wait.
func forker(b *testing.B, built programs, t transcript) func(call int) func() time.Duration {
	l, calls := newLane(b, recordContender, built), callsOf(t)
	l.process = l.start(l, calls)
	l.play(l.process, calls)
	l.stop()
	id, steps := modelSteps(b, l.dir+"/store")

	type arrival struct {
		at   time.Time
		body []byte
	}
	arrivals := make(chan arrival, 1)
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		arrivals <- arrival{time.Now(), body}
		for _, data := range chunks(gjson.Parse(`{"content":"Goodbye."}`), 0) {
			_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
		}
	}))
	b.Cleanup(upstream.Close)
	l.upstreamURL = upstream.URL
	fork := func(call int) time.Duration {
		command := l.command(l.retake, "replay", id, "--from", fmt.Sprint(steps[call-1]), "--driver", "loop")
		began := time.Now()
		if output, err := command.CombinedOutput(); err != nil || len(arrivals) == 0 {
			b.Fatalf("the fork failed: %v\n%s", err, output)
		}
		first := <-arrivals
		if !bytes.Contains(first.body, calls[call-1].history) {
			b.Fatalf("the fork did not send the recorded messages, but %.300s", first.body)
		}
		return first.at.Sub(began)
	}
	return func(call int) func() time.Duration { return func() time.Duration { return fork(call) } }
}

func modelSteps(b *testing.B, dir string) (runID string, steps []int) {
	opened, err := store.Open(dir)
	must(b, err)
	defer opened.Close()
	recorded, err := recording.Load(b.Context(), opened, "last")
	must(b, err)
	for _, thread := range recorded.Threads() {
		steps = append(steps, thread...)
	}
	slices.Sort(steps)
	return recorded.Run.ID, steps
}
