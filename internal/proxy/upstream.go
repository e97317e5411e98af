package proxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/retake-dev/retake/internal/gate"
	"github.com/retake-dev/retake/internal/run"
)

// chunkBytes is the most that is read from an upstream, and passed on, at once.
const chunkBytes = 16 << 10

var chunkBuffers = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

var transport = func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.DisableCompression, t.MaxIdleConnsPerHost = true, 256
	t.ReadBufferSize, t.WriteBufferSize = chunkBytes, chunkBytes
	return t
}()

var hopByHop = []string{
	"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization", "Proxy-Connection",
	"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Http2-Settings", "Expect", "Content-Length",
}

func copyHeader(to, from http.Header) {
	for name, values := range from {
		if !slices.Contains(hopByHop, name) && !strings.HasPrefix(name, "X-Retake-") {
			to[name] = values
		}
	}
}

// send passes a request upstream with the program's own headers and keys. round
// is nil, or says what to send instead. It always returns a response: an upstream
// that cannot be reached gives an error in the provider's shape.
func (in *inbound) send(round *gate.Round) *http.Response {
	path, body, header := in.Path, in.raw, http.Header{"User-Agent": {""}}
	copyHeader(header, in.http.Header)
	if header.Del("Accept-Encoding"); acceptable(in.http.Header.Get("Accept-Encoding")) != "" {
		header.Set("Accept-Encoding", acceptable(in.http.Header.Get("Accept-Encoding")))
	}
	if round != nil {
		path = round.Path
		for name, value := range round.Header {
			header.Set(name, value)
		}
		if round.Changed {
			body = round.Body
			header.Del("Content-Encoding")
		}
		// A provider would answer a known key with the reply that it gave before.
		header.Del("Idempotency-Key")
	}
	upstream := in.route.Upstream
	in.noteHost()
	path, _, _ = strings.Cut(path, "?")
	response, err := in.roundTrip(in.route, upstream.Scheme+"://"+upstream.Host+in.prefix+path, in.http.URL.RawQuery, header, body)
	if err == nil {
		return response
	}
	message := fmt.Sprintf("the upstream %s cannot be reached: %v. Check that it is running, and its address", upstream.Host, withoutURL(err))
	if in.route.Variable != "" {
		message += " in " + in.route.Variable
	}
	if in.http.Context().Err() != nil {
		message = "the program hung up before the upstream answered"
	}
	return &http.Response{
		StatusCode: http.StatusBadGateway, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader(errorBody(in.protocol, http.StatusBadGateway, message))),
	}
}

// noteHost asks the gate only once, as it is busy while a live request is sent.
func (in *inbound) noteHost() {
	if !in.hostNoted {
		in.hostNoted = true
		in.session.Gate.UsedHost(in.route.Name, in.route.Upstream.Host)
	}
}

func (in *inbound) roundTrip(route Route, address, query string, header http.Header, body []byte) (*http.Response, error) {
	ctx := in.http.Context()
	if route.Timeout > 0 {
		limited, cancel := context.WithCancelCause(ctx)
		timer := time.AfterFunc(route.Timeout, func() { cancel(fmt.Errorf("no reply within %s", route.Timeout)) })
		defer timer.Stop()
		ctx = limited
	}
	request, err := http.NewRequestWithContext(ctx, in.Method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header, request.URL.RawQuery = header, query
	if user := route.Upstream.User; user != nil && header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return transport.RoundTrip(request)
}

// withoutURL drops the address from an error, as it may hold a key.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}

// download reads an upstream's reply into Response as it comes.
type download struct {
	gate.Response
	upstream *http.Response
	// travelled sees the bytes as they came, and decoded the bytes that they stand for.
	travelled, decoded func([]byte)
	// waiting is called when all that came has been decoded, before the next read.
	waiting func()
}

func newDownload(upstream *http.Response) *download {
	return &download{upstream: upstream, Response: gate.Response{
		Status: upstream.StatusCode, ContentType: upstream.Header.Get("Content-Type"), Encoding: encodingOf(upstream.Header),
	}}
}

func (d *download) Read(p []byte) (int, error) {
	if d.waiting != nil {
		d.waiting()
	}
	n, err := d.upstream.Body.Read(p)
	if d.Encoding != "" && len(d.Encoded) <= run.MaxBodyBytes {
		d.Encoded = append(d.Encoded, p[:n]...)
	}
	if d.travelled != nil {
		d.travelled(p[:n])
	}
	if err != nil && !errors.Is(err, io.EOF) {
		d.Broken = "the connection broke: " + withoutURL(err).Error()
	}
	return n, err
}

// fetch reads the whole reply. Its error says why Body is not all that came;
// a failed connection is noted in Broken instead.
func (d *download) fetch() error {
	reader, err := decoder(d.Encoding, d)
	if err == nil {
		defer reader.Close()
	}
	buffer := chunkBuffers.Get().(*[chunkBytes]byte)
	defer chunkBuffers.Put(buffer)
	for err == nil {
		var n int
		n, err = reader.Read(buffer[:])
		if len(d.Body)+n > run.MaxBodyBytes {
			return errTooLarge
		}
		if d.Body = append(d.Body, buffer[:n]...); n > 0 && d.decoded != nil {
			d.decoded(buffer[:n])
		}
	}
	if errors.Is(err, io.EOF) || d.Broken != "" {
		return nil
	}
	return fmt.Errorf("unreadable: %w", err)
}
