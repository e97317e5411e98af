package proxy

import (
	"net/http"
	"strings"
	"time"

	"github.com/retake-dev/retake/internal/gate"
)

// outlet is a replay's reply to the program. Text is queued until flush, so
// that a stop can still be a proper error as long as nothing has gone out.
type outlet struct {
	w      http.ResponseWriter
	header http.Header
	// sent is all the text so far, of which the first flushed bytes have gone out.
	sent      strings.Builder
	flushed   int
	started   bool
	lastFlush time.Time
}

func (o *outlet) queue(text string) { o.sent.WriteString(text) }

func (o *outlet) flush() {
	if o.flushed < o.sent.Len() {
		o.send()
	}
}

// send is flush, and sends the headers even if there is no text.
func (o *outlet) send() {
	if !o.started {
		o.started = true
		copyHeader(o.w.Header(), o.header)
		o.w.Header().Del("Content-Encoding")
	}
	_, _ = o.w.Write([]byte(o.sent.String()[o.flushed:]))
	_ = http.NewResponseController(o.w).Flush()
	o.flushed, o.lastFlush = o.sent.Len(), time.Now()
}

func recordedHeader(response *gate.Response) http.Header {
	header := http.Header{"Content-Type": nil}
	if response.ContentType != "" {
		header.Set("Content-Type", response.ContentType)
	}
	if response.Status >= http.StatusBadRequest {
		// The wait was the provider's, then. Some SDKs ignore a wait of zero.
		header.Set("Retry-After-Ms", "1")
		header.Set("Retry-After", "0")
	}
	return header
}

// writeWhole gives the program a reply exactly as it came.
func (in *inbound) writeWhole(w http.ResponseWriter, header http.Header, response *gate.Response) {
	copyHeader(w.Header(), header)
	body := response.Body
	if w.Header().Del("Content-Encoding"); len(response.Encoded) > 0 && strings.Contains(in.http.Header.Get("Accept-Encoding"), response.Encoding) {
		w.Header().Set("Content-Encoding", response.Encoding)
		body = response.Encoded
	}
	w.WriteHeader(response.Status)
	_, _ = w.Write(body)
	if response.Broken != "" {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}
