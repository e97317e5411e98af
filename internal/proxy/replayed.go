package proxy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/retake-dev/retake/internal/gate"
	"github.com/retake-dev/retake/internal/wire"
)

const (
	keepAliveInterval = time.Second
	// patientInterval is for a reply that is not a stream, where keeping the
	// connection alive costs the chance of an error status.
	patientInterval = 20 * time.Second
)

// replayed serves one request of a replayed program. While the gate answers all
// of a reply's calls itself, the model is asked again, and the program gets
// the replies as one.
type replayed struct {
	*inbound
	exchange *gate.Exchange
	out      *outlet
	// relay is nil unless the program gets a stream.
	relay wire.Relay
	// replies holds the whole replies so far, and attempts counts the failures since.
	replies  []*wire.Reply
	attempts int
	// unheard is a reply that came whole. Most go out as they are, and never need the relay.
	unheard *answer
}

// answer is one model call's reply.
type answer struct {
	*gate.Response
	header http.Header
	reply  *wire.Reply
	// verbatim says that the reply is in the form that the program expects.
	verbatim bool
	// heard says that its events went through the relay, which holds this many.
	heard bool
	held  int
}

func (r *replayed) serve() {
	defer r.exchange.Abandon()
	for again := true; again; {
		var err error
		if again, err = r.round(); err != nil {
			r.exchange.Abandon()
			r.fail(http.StatusBadRequest, err.Error())
			return
		}
	}
}

func (r *replayed) round() (again bool, err error) {
	round, err := r.exchange.Next()
	if err != nil {
		return false, err
	}
	a, err := r.obtain(round)
	if err = cmp.Or(r.exchange.Record(a.Response, a.reply), err); err != nil {
		return false, r.session.Gate.Stop(err)
	}
	if why := unreadable(a); why != "" {
		if err := r.exchange.Unreadable(why); err != nil {
			return false, err
		}
		if len(r.replies) == 0 && !r.out.started && !a.reply.Complete {
			r.writeWhole(r.out.w, a.header, a.Response)
			return false, nil
		}
	}
	if !a.reply.Complete && !r.exchange.Acted() {
		return r.recover(round, a), nil
	}
	r.attempts = 0
	if !a.heard {
		r.chooseForm(a)
		r.unheard = a
	}
	var settlement gate.Settlement
	r.keepAlive(keepAliveInterval, func() { settlement, err = r.exchange.Settle(a.reply) })
	if r.out.started {
		r.catchUp()
	}
	if err != nil {
		return false, err
	}
	r.replies = append(r.replies, settlement.Reply)
	if !settlement.Again {
		return false, r.finish(a, settlement)
	}
	if r.catchUp(); r.relay != nil {
		r.out.queue(r.relay.Next())
	}
	return true, nil
}

// obtain gets a round's reply. The text of a live stream goes on as it comes.
func (r *replayed) obtain(round *gate.Round) (*answer, error) {
	a := &answer{Response: round.Recorded, verbatim: round.Stream == r.exchange.Stream()}
	if round.Recorded != nil {
		if round.Assembled == nil {
			round.Assembled = wire.Assemble(r.protocol, string(a.Body)).Reply()
		}
		a.header, a.reply = recordedHeader(a.Response), readReply(r.protocol, a.Response, func() *wire.Reply { return round.Assembled })
		return a, nil
	}
	assembler := r.protocol.NewAssembler()
	var upstream *http.Response
	var untranslated []byte
	r.awaitUpstream(func() {
		if round.Diverted != nil {
			upstream, untranslated = r.sendDiverted(round)
		} else {
			upstream = r.send(round)
		}
	})
	defer upstream.Body.Close()
	d := newDownload(upstream)
	a.Response, a.header, d.Untranslated = &d.Response, upstream.Header, untranslated
	var splitter wire.Splitter
	take := func(events []wire.Event) {
		if len(events) > 0 && !a.heard && a.Status == http.StatusOK && isStream(a.Response) {
			r.chooseForm(a)
			a.heard = r.relay != nil
		}
		for _, event := range events {
			if assembler.Add(event); a.heard {
				r.pass(a, event)
			}
		}
		if a.heard {
			r.out.flush()
			if time.Since(r.out.lastFlush) > keepAliveInterval {
				r.ping()
			}
		}
	}
	d.decoded = func(chunk []byte) { take(splitter.Write(chunk)) }
	err := d.fetch()
	take(splitter.Close())
	d.HungUp = r.http.Context().Err() != nil
	if a.reply = readReply(r.protocol, a.Response, assembler.Reply); err != nil {
		return a, fmt.Errorf("the model's reply is %w", err)
	}
	return a, nil
}

// chooseForm settles, with the first good reply, whether the program gets a stream.
func (r *replayed) chooseForm(a *answer) {
	if r.out.header != nil {
		return
	}
	stream := r.exchange.Stream()
	if r.out.header = a.header.Clone(); a.verbatim {
		stream = isStream(a.Response)
	} else {
		r.out.header.Set("Content-Type", map[bool]string{true: "text/event-stream", false: "application/json"}[stream])
	}
	if stream {
		r.relay = r.protocol.NewRelay()
	}
}

func (r *replayed) pass(a *answer, event wire.Event) {
	passed := r.relay.Pass(event)
	if r.out.queue(passed); passed == "" {
		a.held++
	}
}

// catchUp puts the unheard reply through the relay.
func (r *replayed) catchUp() {
	if r.unheard != nil {
		r.hear(r.unheard)
		r.unheard = nil
	}
}

// hear puts a reply that has come whole through the relay.
func (r *replayed) hear(a *answer) {
	if r.chooseForm(a); r.relay == nil {
		return
	}
	stream := string(a.Body)
	if !isStream(a.Response) {
		stream = r.protocol.Encode(r.Path, a.reply, true)
	}
	for _, event := range wire.Events(stream) {
		r.pass(a, event)
	}
}

// unreadable says why a reply that the program would act on cannot be gated.
func unreadable(a *answer) string {
	if isStream(a.Response) && !a.reply.Complete {
		return ""
	}
	if a.reply.Ungated == "" && a.Status < http.StatusMultipleChoices && !a.reply.Complete && a.reply.Error == "" && json.Valid(a.Body) {
		return "its reply is not in the protocol of its request"
	}
	return a.reply.Ungated
}

func (r *replayed) finish(a *answer, settlement gate.Settlement) error {
	if len(r.replies) == 1 && settlement.Untouched && (r.relay != nil) == isStream(a.Response) {
		if err := r.exchange.Done(a.reply, nil); err != nil {
			return err
		}
		switch {
		case !r.out.started:
			r.writeWhole(r.out.w, r.out.header, a.Response)
		case r.relay != nil:
			r.out.queue(r.relay.Release())
			r.out.flush()
		default:
			r.out.queue(string(a.Body))
			r.out.flush()
		}
		return nil
	}
	r.catchUp()
	r.dropInterimText(settlement)
	if r.relay != nil {
		r.out.queue(r.relay.Finish(settlement.Reply, settlement.Keep))
	} else {
		r.out.queue(r.protocol.Encode(r.Path, r.protocol.Join(r.replies, settlement.Keep), false))
	}
	sent := r.out.sent.String()
	if err := r.exchange.Done(wire.ReadReply(r.protocol, sent), []byte(sent)); err != nil {
		return err
	}
	r.out.flush()
	return nil
}

// dropInterimText leaves a structured answer alone in the reply, if it is not
// too late: a program could not parse it behind "Let me look that up".
func (r *replayed) dropInterimText(settlement gate.Settlement) {
	text := wire.Text(settlement.Reply.Items)
	if len(r.replies) == 1 || r.out.started && r.relay != nil || slices.Contains(settlement.Keep, true) || !json.Valid([]byte(text)) {
		return
	}
	if r.replies = r.replies[len(r.replies)-1:]; r.relay != nil {
		r.out.sent.Reset()
		r.relay = r.protocol.NewRelay()
		for _, event := range wire.Events(r.protocol.Encode(r.Path, settlement.Reply, true)) {
			r.out.queue(r.relay.Pass(event))
		}
	}
}
