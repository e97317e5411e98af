package bench

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
)

// BenchmarkStreams has 200 agents talk through one recorder, all in the middle of a reply at once.
func BenchmarkStreams(b *testing.B) {
	const agents, rounds = 200, 20
	runs := airlineRuns(b)
	built := programs{retake: build(b, "cmd/retake")}
	for _, entrant := range []contender{recordContender, serveContender} {
		b.Run(entrant.name, func(b *testing.B) {
			talks := make(traffic, agents)
			for i := range talks {
				// An agent whose run is over begins the next.
				for next := i; len(talks[i]) < rounds; next++ {
					talks[i] = append(talks[i], callsOf(runs[next%len(runs)])...)
				}
				talks[i] = talks[i][:rounds]
			}
			l, upstream := newLane(b, entrant, built), &chorus{talks: talks, begun: make([]sync.WaitGroup, rounds)}
			for round := range upstream.begun {
				upstream.begun[round].Add(agents)
			}
			server := httptest.NewServer(upstream)
			defer server.Close()
			l.upstreamURL, l.client.Transport = server.URL, &http.Transport{MaxIdleConnsPerHost: agents}
			l.process = l.start(l, nil)
			for round := range rounds {
				failures := make([]error, agents)
				var all sync.WaitGroup
				for agent := range agents {
					all.Go(func() { failures[agent] = upstream.ask(l, agent, round) })
				}
				all.Wait()
				must(b, cmp.Or(failures...))
			}
			l.stop()
			l.check(l, talks)
			b.ReportMetric(float64(l.peak)/1e6, "peak-MB")
			judgeMemory(l)
		})
	}
}

// chorus is an upstream that holds each reply halfway, until every agent has seen its reply begin.
type chorus struct {
	talks traffic
	begun []sync.WaitGroup
}

const partHeader = "X-Part"

func (c *chorus) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	part, _ := strconv.Atoi(r.Header.Get(partHeader))
	round := part / len(c.talks)
	events := c.talks[part%len(c.talks)][round].events
	stream(w, events[:len(events)/2])
	c.begun[round].Wait()
	stream(w, events[len(events)/2:])
}

func (c *chorus) ask(l *lane, agent, round int) error {
	asked := c.talks[agent][round]
	response, err := l.post(l.process, asked.request(), partHeader, round*len(c.talks)+agent)
	if c.begun[round].Done(); err != nil {
		return err
	}
	defer response.Body.Close()
	if reply, err := io.ReadAll(response.Body); err != nil || !bytes.Equal(reply, asked.reply()) {
		return errors.Join(err, fmt.Errorf("%s did not pass the reply on: %s: %.300s", l.name, response.Status, reply))
	}
	return nil
}
