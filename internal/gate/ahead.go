package gate

import (
	"bytes"
	"sync"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/protocols"
)

// stepsAhead is how many of a thread's recorded calls are fetched before they are due.
const stepsAhead = 3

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
	for _, index := range t.ahead[:min(len(t.ahead), stepsAhead)] {
		if s.fetches[index] != nil || !s.inHistory(&s.steps[index]) {
			continue
		}
		f, whole := g.fetchOf(index), !s.cameAgain
		g.fetching.Go(func() {
			// An error is kept for when the step is due.
			_, _ = f.reply()
			if _, err := f.spans(); err == nil && whole {
				f.request()
			}
		})
	}
}

func (g *Gate) recordedRound(step *run.Step) (*Round, error) {
	response, err := g.recordedResponse(step)
	if err != nil {
		return nil, err
	}
	round := &Round{Recorded: response}
	if protocol := protocols.Named(step.Exchange.Protocol); protocol != nil {
		round.Assembled = wire.Assemble(protocol, textOf(response.Body))
	}
	return round, nil
}
