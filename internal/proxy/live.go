package proxy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"

	"github.com/retake-dev/retake/internal/gate"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
)

// passOn hands an upstream's reply to the program chunk by chunk. Each chunk
// goes out only after the download's decoded hook has seen it, and the end
// only after finish, so that both can store first.
func (in *inbound) passOn(w http.ResponseWriter, d *download, finish func()) {
	defer d.upstream.Body.Close()
	w.Header()["Content-Type"] = nil
	copyHeader(w.Header(), d.upstream.Header)
	w.WriteHeader(d.Status)
	buffer := chunkBuffers.Get().(*[chunkBytes]byte)
	defer chunkBuffers.Put(buffer)
	pending := buffer[:0]
	flush := func() {
		// Headers alone are worth sending only where the body may be long in coming.
		if len(pending) > 0 || wire.IsEventStream(d.ContentType) {
			_, _ = w.Write(pending)
			_ = http.NewResponseController(w).Flush()
			pending = pending[:0]
		}
	}
	d.travelled, d.waiting = func(chunk []byte) { pending = append(pending, chunk...) }, flush
	if err := d.fetch(); err != nil {
		in.session.Gate.Lose("a reply is " + err.Error())
		_, _ = io.Copy(io.Discard, d)
	}
	d.HungUp = in.http.Context().Err() != nil
	finish()
	if d.Broken != "" {
		flush()
		panic(http.ErrAbortHandler)
	}
	_, _ = w.Write(pending)
}

func (in *inbound) serveLive(w http.ResponseWriter, exchange *gate.Exchange) {
	d := newDownload(in.send(nil))
	listener := &listener{protocol: in.protocol, exchange: exchange, download: d, assembler: in.protocol.NewAssembler(), stored: -1}
	defer listener.abandon()
	d.decoded = listener.hear
	in.passOn(w, d, listener.finish)
}

// listener follows a live reply, to store each part before the program acts on it.
type listener struct {
	protocol  wire.Protocol
	exchange  *gate.Exchange
	download  *download
	splitter  wire.Splitter
	assembler wire.Assembler
	// ready counts the calls, and stored the bytes, that the gate has.
	ready, stored int
	// finished says that the model has said all, and noted that the gate knows what.
	finished, noted bool
}

func (l *listener) hear(chunk []byte) {
	l.add(l.splitter.Write(chunk))
	switch {
	case l.stored >= 0:
	case l.assembler.Ended() || l.isWholeJSON():
		l.store()
	case l.assembler.Ready() > l.ready || l.assembler.Finished() && !l.finished:
		reply := l.assembler.Reply()
		calls := wire.Calls(reply.Items)
		l.ready, l.finished = l.assembler.Ready(), reply.Complete
		if !reply.Complete {
			l.exchange.Ready(calls)
			return
		}
		// Some programs take this for the end, and send their next request without reading on.
		l.exchange.RecordSoFar(&l.download.Response, reply)
		l.done(reply)
	}
}

func (l *listener) done(reply *wire.Reply) {
	if !l.noted {
		l.noted = true
		l.exchange.DoneLive(reply)
	}
}

func (l *listener) abandon() {
	if !l.noted {
		l.exchange.Abandon()
	}
}

func (l *listener) add(events []wire.Event) {
	for _, event := range events {
		if !run.TooDeep(event.Data) {
			l.assembler.Add(event)
		}
	}
}

func (l *listener) isWholeJSON() bool {
	body := bytes.TrimSpace(l.download.Body)
	return len(body) > 1 && (body[0] == '{' || body[0] == '[') && body[len(body)-1] == body[0]+2 && json.Valid(body)
}

func (l *listener) finish() {
	if l.stored != len(l.download.Body)+len(l.download.Encoded) {
		l.add(l.splitter.Close())
		l.store()
	}
}

func (l *listener) store() {
	d := l.download
	l.stored = len(d.Body) + len(d.Encoded)
	reply := readReply(l.protocol, &d.Response, l.assembler.Reply)
	if _ = l.exchange.Record(&d.Response, reply); reply.Complete {
		l.done(reply)
	} else {
		l.abandon()
	}
}

// readReply reads a response. assembled returns what its events come to, if it has any.
func readReply(protocol wire.Protocol, response *gate.Response, assembled func() *wire.Reply) *wire.Reply {
	var reply *wire.Reply
	switch {
	case isStream(response):
		reply = assembled()
	case run.TooDeep(response.Body):
		reply = &wire.Reply{Ungated: "its JSON nests too deeply"}
	default:
		reply = protocol.ParseReply(string(response.Body))
	}
	reply.Complete = reply.Complete && response.Status < http.StatusMultipleChoices
	return reply
}

func isStream(response *gate.Response) bool {
	return wire.IsStream(string(response.Body[:min(len(response.Body), 256)]))
}

func (in *inbound) serveOpaque(w http.ResponseWriter) {
	opaque, err := in.session.Gate.OpenOpaque(in.Request)
	switch {
	case err != nil:
		refuse(w, in.protocol, http.StatusBadRequest, err.Error())
	case opaque.Recorded != nil:
		in.writeWhole(w, recordedHeader(opaque.Recorded), opaque.Recorded)
	default:
		d := newDownload(in.send(nil))
		in.passOn(w, d, func() { _ = opaque.Record(&d.Response) })
	}
}
