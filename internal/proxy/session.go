package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/retake-dev/retake/internal/gate"
	"github.com/retake-dev/retake/internal/profile"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/protocols"
)

// StepHeader is how the loop says which recorded step its request is.
const StepHeader = "X-Retake-Step"

// Session is one run's way to its gate.
type Session struct {
	Gate   *gate.Gate
	Routes []Route
	// URL holds the run's token. Server.Add sets it.
	URL string

	// mu guards Routes against AddRoute.
	mu sync.Mutex
}

// AddRoute adds a route to a session that is being served.
func (s *Session) AddRoute(route Route) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Routes = append(s.Routes, route)
}

func (s *Session) route(name string) (Route, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if at := slices.IndexFunc(s.Routes, func(route Route) bool { return route.Name == name }); at >= 0 {
		return s.Routes[at], true
	}
	return Route{}, false
}

// BaseURL returns the address at which a program reaches a route.
func (s *Session) BaseURL(name string) string {
	route, _ := s.route(name)
	return route.baseURL(s.URL)
}

// Environment returns the variables that point a program at the session.
func (s *Session) Environment() []string {
	variables := []string{"RETAKE_URL=" + s.URL}
	for _, route := range s.Routes {
		if route.Variable != "" {
			variables = append(variables, route.Variable+"="+route.baseURL(s.URL))
		}
	}
	return variables
}

// inbound is a program's request on its way through the proxy.
type inbound struct {
	gate.Request
	session  *Session
	route    Route
	protocol wire.Protocol
	http     *http.Request
	// prefix is the part of the upstream's path before Path.
	prefix string
	// raw is the body as it travelled.
	raw []byte
	// hostNoted says that the gate knows the upstream.
	hostNoted bool
}

func protocolOf(r *http.Request) wire.Protocol {
	if r.Method != http.MethodPost {
		return nil
	}
	return protocols.ForPath(r.URL.EscapedPath())
}

// Serve answers a request. path is what follows the token in its URL.
func (s *Session) Serve(w http.ResponseWriter, r *http.Request, path string) {
	name, _, _ := strings.Cut(path, "/")
	route, known := s.route(name)
	switch {
	case name == "gate":
		s.serveSDK(w, r, path)
	case !known:
		refuse(w, protocolOf(r), http.StatusNotFound, fmt.Sprintf("there is no route %q; use a base URL that Retake gave the program", name))
	case r.Header.Get("Upgrade") != "" && !strings.EqualFold(r.Header.Get("Upgrade"), "h2c"):
		refuse(w, nil, http.StatusUpgradeRequired, "WebSockets cannot be recorded; use HTTP")
	default:
		in := &inbound{session: s, route: route, protocol: protocolOf(r), http: r}
		if status, err := in.read(path[len(name):]); err != nil {
			s.Gate.Refused(err)
			refuse(w, in.protocol, status, err.Error())
			return
		}
		in.serve(w)
	}
}

// storedHeaders are the request headers that change what a body means.
var storedHeaders = []string{"Content-Type", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta"}

func (in *inbound) read(path string) (status int, err error) {
	r := in.http
	in.Route, in.Method, in.Path, in.Sender = in.route.Name, r.Method, path, senderOf(r)
	if rest, ok := strings.CutPrefix(path, in.route.basePath()+"/"); ok {
		in.prefix, in.Path = in.route.basePath(), "/"+rest
	}
	if query := withoutKeys(r.URL.RawQuery); query != "" {
		in.Path += "?" + query
	}
	in.Header = map[string]string{}
	for _, name := range storedHeaders {
		if value := strings.Join(r.Header.Values(name), ","); value != "" && (name != "Content-Type" || value != "application/json") {
			in.Header[name] = value
		}
	}
	if step, err := strconv.Atoi(r.Header.Get(StepHeader)); err == nil && in.session.Gate.IsReplay() && in.session.Gate.Replay.Loop {
		in.Repeats = &step
	}
	if in.raw, in.Body, err = readBody(r); err != nil {
		return unreadableBody(err)
	}
	return 0, nil
}

func (in *inbound) serve(w http.ResponseWriter) {
	g := in.session.Gate
	if in.protocol == nil {
		in.serveOpaque(w)
		return
	}
	g.Recognise(func() *profile.Profile { return profile.ForRequest(in.http.Header, in.Body) })
	open := g.Open
	if !g.IsReplay() {
		open = g.OpenLive
		in.noteHost()
	}
	exchange, err := open(in.protocol, in.Request)
	switch {
	case err != nil && run.TooDeep(in.Body):
		err = fmt.Errorf("the request's JSON nests deeper than the limit of %d levels; flatten it", run.MaxNesting)
		g.Refused(err)
		refuse(w, in.protocol, http.StatusBadRequest, err.Error())
	case errors.Is(err, gate.ErrUnreadable):
		in.serveOpaque(w)
	case err != nil:
		refuse(w, in.protocol, http.StatusBadRequest, err.Error())
	case g.IsReplay():
		(&replayed{inbound: in, exchange: exchange, out: &outlet{w: w}}).serve()
	default:
		in.serveLive(w, exchange)
	}
}

func errorBody(protocol wire.Protocol, status int, message string) string {
	if protocol == nil {
		protocol = protocols.Named(run.ChatCompletions)
	}
	return protocol.ErrorBody(status, "retake: "+message)
}

// Refuse turns a request away in the shape of the protocol that its path names.
func Refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	refuse(w, protocolOf(r), status, message)
}

// refuse answers in the provider's shape, and tells SDKs not to try again.
func refuse(w http.ResponseWriter, protocol wire.Protocol, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Should-Retry", "false")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(errorBody(protocol, status, message)))
}
