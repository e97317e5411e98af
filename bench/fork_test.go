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
// first live request has arrived, for a fork at the last call of a run.
func BenchmarkFork(b *testing.B) {
	runs, built := airlineRuns(b), programs{retake: build(b, "cmd/retake")}
	short, long := forkAtEnd(b, built, joinedRun(b, runs, 100)), forkAtEnd(b, built, joinedRun(b, runs, 1000))
	scaling{short: "100", long: "1000", rounds: 41, most: 3}.measure(b, short, long)
}

// forkAtEnd records a run, and returns a function that forks it and reports the wait.
func forkAtEnd(b *testing.B, built programs, t transcript) func() time.Duration {
	l, calls := newLane(b, recordContender, built), callsOf(t)
	l.process = l.start(l, calls)
	l.play(l.process, calls)
	l.stop()
	id, step := lastModelStep(b, l.dir+"/store")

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
	return func() time.Duration {
		command := l.command(l.retake, "replay", id, "--from", fmt.Sprint(step), "--driver", "loop")
		began := time.Now()
		if output, err := command.CombinedOutput(); err != nil || len(arrivals) == 0 {
			b.Fatalf("the fork failed: %v\n%s", err, output)
		}
		first := <-arrivals
		if !bytes.Contains(first.body, calls[len(calls)-1].history) {
			b.Fatalf("the fork did not send the recorded messages, but %.300s", first.body)
		}
		return first.at.Sub(began)
	}
}

func lastModelStep(b *testing.B, dir string) (runID string, step int) {
	opened, err := store.Open(dir)
	must(b, err)
	defer opened.Close()
	recorded, err := recording.Load(b.Context(), opened, "last")
	must(b, err)
	for _, steps := range recorded.Threads() {
		step = max(step, slices.Max(steps))
	}
	return recorded.Run.ID, step
}
