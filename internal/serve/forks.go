package serve

import (
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/retake-dev/retake/internal/attach"
)

// fork is a fork whose gate is in another process. Without a URL it is over.
type fork struct {
	attach.Fork
	events chan attach.Event
	// started says that a plugin has taken its turn, and reached that a request has come.
	started, reached bool
}

func (s *Server) serveForks(in *request) {
	switch in.path {
	case attach.RoutesPath:
		var routes []attach.Route
		for _, route := range s.Passing.Routes {
			routes = append(routes, attach.Route{Name: route.Name, Variable: route.Variable, Upstream: route.Upstream.String()})
		}
		answer(in.w, routes)
	case attach.AttachPath:
		s.attachFork(in)
	default:
		in.refuse(http.StatusNotFound, "there is no route %s; the server may be older than this command", in.path)
	}
}

func (s *Server) attachFork(in *request) {
	f := &fork{events: make(chan attach.Event, 2)}
	err := json.Unmarshal(in.body, &f.Fork)
	target, urlErr := url.Parse(f.URL)
	if err != nil || urlErr != nil || f.ID == "" || !net.ParseIP(target.Hostname()).IsLoopback() {
		in.refuse(http.StatusBadRequest, "a fork attaches with its id and a URL on loopback")
		return
	}
	s.mu.Lock()
	s.forks[f.ID] = f
	close(s.waiting)
	s.waiting = make(chan struct{})
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.forks, f.ID)
	}()
	for encoder := json.NewEncoder(in.w); http.NewResponseController(in.w).Flush() == nil; {
		select {
		case event := <-f.events:
			_ = encoder.Encode(event)
		case <-in.http.Context().Done():
			return
		case <-s.closing.Done():
			return
		}
	}
}

// forkOf returns the fork that a request belongs to, by the marker that opens
// its conversation or by its key, or nil for a live request.
func (s *Server) forkOf(key, marked string) *fork {
	s.mu.Lock()
	defer s.mu.Unlock()
	if marked == "" {
		return s.forkKeys[key]
	}
	f := s.forks[marked]
	if f == nil {
		f = &fork{Fork: attach.Fork{ID: marked}}
	}
	// A key that a live run has stays that run's.
	if f.reached = true; key != "" && s.byKey[key] == nil {
		s.forkKeys[key] = f
		delete(s.turns, key)
	}
	return f
}

// pass hands a request to the fork's gate. It never goes anywhere else.
func (f *fork) pass(in *request) {
	over := func(http.ResponseWriter, *http.Request, error) {
		in.refuse(http.StatusBadRequest, "this conversation belongs to %s, which is over; start a new one", f.ID)
	}
	target, err := url.Parse(f.URL + "/" + in.path)
	if err != nil || f.URL == "" {
		over(nil, nil, nil)
		return
	}
	target.RawQuery = in.http.URL.RawQuery
	(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL, r.Out.Host = target, target.Host },
		Transport: attach.Direct.Transport, FlushInterval: -1, ErrorHandler: over, ErrorLog: log.New(io.Discard, "", 0),
	}).ServeHTTP(in.w, in.http)
}
