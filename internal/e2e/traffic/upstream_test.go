package traffic

import (
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/retake-dev/retake/internal/testkit/world"
)

// served is a reply as the upstream writes it.
type served struct {
	Status                      int
	ContentType, Encoding, Body string
	Header                      map[string]string
	// Broken drops the connection after Body.
	Broken bool
}

func whole(body string) served {
	return served{Status: http.StatusOK, ContentType: "application/json", Body: body}
}

func stream(body string) served {
	return served{Status: http.StatusOK, ContentType: "text/event-stream", Body: body}
}

func failure(status int, header map[string]string) served {
	return served{Status: status, ContentType: "application/json", Header: header, Body: `{"error":{"message":"not now"}}`}
}

func (s served) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", s.ContentType)
	if s.Encoding != "" {
		w.Header().Set("Content-Encoding", s.Encoding)
	}
	for name, value := range s.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(s.Status)
	_, _ = io.WriteString(w, s.Body)
	if s.Broken {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

// arrival is a request as the upstream got it.
type arrival struct {
	URI, Body string
	Header    http.Header
}

// serveInTurn answers each request with the next reply. Its result lists the
// requests so far.
func serveInTurn(w *world.World, replies ...served) func() []arrival {
	var mu sync.Mutex
	var arrivals []arrival
	w.Serve(http.HandlerFunc(func(writer http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if arrivals = append(arrivals, arrival{r.RequestURI, string(body), r.Header}); len(arrivals) > len(replies) {
			w.T.Errorf("the upstream got more than %d requests: %s %s", len(replies), r.Method, r.URL)
			writer.WriteHeader(http.StatusTeapot)
			return
		}
		replies[len(arrivals)-1].write(writer)
	}))
	return func() []arrival {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(arrivals)
	}
}

// closedAddress returns a loopback address that refuses connections. It is one
// end of a connection that stays open, so no other test's server can take it.
func closedAddress(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	must(t, err)
	server, err := listener.Accept()
	must(t, err)
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return listener.Addr().String()
}

// setUpstreams points every base URL at one root.
func setUpstreams(w *world.World, root string) {
	w.Env = append(w.Env, "OPENAI_BASE_URL="+root+"/v1", "ANTHROPIC_BASE_URL="+root, "GOOGLE_GEMINI_BASE_URL="+root)
}
