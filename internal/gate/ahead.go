package gate

import (
	"bytes"
	"slices"
	"sync"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/protocols"
)

const (
	// stepsAhead is how many of a thread's recorded calls are fetched, at least, before they are due.
	stepsAhead = 3
	// They are fetched in batches, which is cheaper for each.
	batchSteps = 24
	batchBytes = 8 << 20
)

// fetch is what serving a recorded model step takes from the store. Its
// functions need no lock, and each does its work once.
type fetch struct {
	// spans are the parts of request, which are enough to see that it has come again.
	spans   func() ([][]byte, error)
	request func() []byte
	reply   func() (*Round, error)
}

func (g *Gate) fetchOf(index int) *fetch {
	s := g.script
	if f, ok := s.fetches[index]; ok {
		return f
	}
	step := &s.steps[index]
	spans := sync.OnceValues(func() ([][]byte, error) { return s.Recording.Spans(g.ctx, step.Exchange.Request) })
	s.fetches[index] = &fetch{
		spans: spans,
		request: sync.OnceValue(func() []byte {
			parts, _ := spans()
			return bytes.Join(parts, nil)
		}),
		reply: sync.OnceValues(func() (*Round, error) { return g.recordedRound(step) }),
	}
	return s.fetches[index]
}

// fetchAhead starts on a thread's next steps, while the program is busy with this one.
func (g *Gate) fetchAhead(t *thread) {
	s := g.script
	due := func(index int) bool { return s.fetches[index] == nil && s.inHistory(&s.steps[index]) }
	if !slices.ContainsFunc(t.ahead[:min(len(t.ahead), stepsAhead)], due) {
		return
	}
	var batch []*fetch
	size, whole := 0, !s.cameAgain
	for _, index := range t.ahead[:min(len(t.ahead), batchSteps)] {
		if due(index) && size < batchBytes {
			exchange := s.steps[index].Exchange
			batch, size = append(batch, g.fetchOf(index)), size+exchange.Request.Size+exchange.Reply.Size
		}
	}
	g.fetching.Go(func() {
		for _, f := range batch {
			// An error is kept for when the step is due.
			if _, err := f.spans(); err == nil && whole {
				f.request()
			}
			_, _ = f.reply()
		}
	})
}

func (g *Gate) recordedRound(step *run.Step) (*Round, error) {
	response, err := g.recordedResponse(step)
	if err != nil {
		return nil, err
	}
	round := &Round{Recorded: response}
	if protocol := protocols.Named(step.Exchange.Protocol); protocol != nil {
		round.Assembled = wire.Assemble(protocol, textOf(response.Body)).Reply()
	}
	return round, nil
}
