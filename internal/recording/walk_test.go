package recording

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/store"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/protocols"
)

// countingStore counts the bytes of the bodies that are read whole.
type countingStore struct {
	*store.Store
	bytes int
}

func (c *countingStore) Read(ctx context.Context, body run.Body) ([]byte, error) {
	c.bytes += body.Size
	return c.Store.Read(ctx, body)
}

func recordRequests(t *testing.T, protocol wire.Protocol, bodies []string) (*Recording, *countingStore) {
	t.Helper()
	opened, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = opened.Close() })
	var steps []*run.Step
	for i, body := range bodies {
		reply := protocol.NewReply(fmt.Sprint("resp_", i), "m", fmt.Sprint("answer ", i), nil, run.Usage{})
		steps = append(steps, &run.Step{Index: i, Kind: run.ModelStep, Parent: run.NoStep, Exchange: &run.Exchange{
			Protocol: protocol.Name(), Request: run.NewBody([]byte(body)), Reply: run.NewBody([]byte(protocol.Encode("", reply, false))),
		}})
	}
	if err := opened.CreateRun(t.Context(), &run.Run{ID: "run-1", Status: run.Completed}); err != nil {
		t.Fatal(err)
	}
	if err := opened.SaveSteps(t.Context(), "run-1", steps...); err != nil {
		t.Fatal(err)
	}
	counting := &countingStore{Store: opened}
	r, err := Load(t.Context(), counting, "run-1")
	if err != nil {
		t.Fatal(err)
	}
	return r, counting
}

func rawsOf(items []wire.Item) (raws []string) {
	for _, item := range items {
		raws = append(raws, item.Raw)
	}
	return raws
}

// checkWalk compares the walk, and what its hunks rebuild, with whole requests.
func checkWalk(t *testing.T, r *Recording) {
	t.Helper()
	walk := r.Walk()
	var rebuilt []string
	for step := range r.Steps {
		delta, err := walk.At(t.Context(), step)
		view, wholeErr := r.Request(t.Context(), step)
		if err != nil || wholeErr != nil {
			t.Fatal(err, wholeErr)
		}
		for _, hunk := range delta.Hunks {
			rebuilt = slices.Replace(rebuilt, hunk.NewAt, hunk.NewAt+len(hunk.Old), rawsOf(hunk.New)...)
		}
		want := rawsOf(view.Items())
		if !slices.Equal(rawsOf(delta.Items), want) || !slices.Equal(rebuilt, want) || delta.After.System != view.Request.System {
			t.Fatalf("step %d: the walk has %d items and its hunks give %d; the request has %d", step, len(delta.Items), len(rebuilt), len(want))
		}
	}
}

func TestWalkAgreesWithWholeRequests(t *testing.T) {
	for seed, protocol := range protocols.All {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		message := func() wire.Item {
			size := []int{0, 5, 50, 50, 50, 50, 200, 200, 200, 3000}[random.IntN(10)]
			return protocol.UserItem(strings.Repeat(fmt.Sprintf("w%d \"", random.IntN(30)), size))
		}
		var items []wire.Item
		var bodies []string
		for i := range 60 {
			items = append(items, message(), message())
			switch at := random.IntN(len(items)); random.IntN(8) {
			case 0:
				items[at] = message()
			case 1:
				items = slices.Delete(items, at, min(len(items)-1, at+4))
			case 2:
				items = slices.Insert(items, at, message())
			}
			body := protocol.WithItems(`{"model":"m"}`, items)
			bodies = append(bodies, protocol.WithSystem(body, strings.Repeat("Be brief. ", i/3%3)))
		}
		r, _ := recordRequests(t, protocol, bodies)
		checkWalk(t, r)
	}
}

func TestWalkFollowsStoredResponses(t *testing.T) {
	r, _ := recordRequests(t, protocols.Named(run.Responses), []string{
		`{"input":"a"}`, `{"input":"b","previous_response_id":"resp_0"}`,
		`{"input":"c","previous_response_id":"resp_1"}`, `{"input":"d","previous_response_id":"resp_0"}`,
	})
	checkWalk(t, r)
}

func TestWalkReadsSharedHistoryOnce(t *testing.T) {
	protocol := protocols.Named(run.Anthropic)
	var items []wire.Item
	var bodies []string
	for i := range 200 {
		items = append(items, protocol.UserItem(fmt.Sprint(i, strings.Repeat(" word", 100))))
		bodies = append(bodies, protocol.WithItems(fmt.Sprintf(`{"system":"Call number %d"}`, i), items))
	}
	r, counting := recordRequests(t, protocol, bodies)
	walk := r.Walk()
	for step := range r.Steps {
		if delta, err := walk.At(t.Context(), step); err != nil || len(delta.Hunks) != 1 || len(delta.Hunks[0].New) != 1 {
			t.Fatalf("step %d: want one added message, got %+v, %v", step, delta, err)
		}
	}
	if last := len(bodies[len(bodies)-1]); counting.bytes > last {
		t.Errorf("read %d bytes of whole requests; the longest has only %d", counting.bytes, last)
	}
}
