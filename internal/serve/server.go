// Package serve is the standing proxy for agents that run for days. It sorts
// their requests into runs, and passes those of a fork on to the fork's gate.
package serve

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/retake-dev/retake/internal/attach"
	"github.com/retake-dev/retake/internal/proxy"
	"github.com/retake-dev/retake/internal/replay"
	"github.com/retake-dev/retake/internal/run"
)

// DefaultAddress is where the server listens unless told otherwise.
const DefaultAddress = "127.0.0.1:7887"

// shutdownWait is how long replies under way get to finish.
const shutdownWait = 10 * time.Second

// Options configures a server.
type Options struct {
	Engine *replay.Engine
	// Home is where the token and the address are kept.
	Home    string
	Address string
	// Idle is how long a run waits for another request.
	Idle time.Duration
	// Began, if set, hears of each new run.
	Began func(id, agent string)
	// Service, if set, has the page and the REST API.
	Service Service
}

// Service answers some paths beside the proxy, and checks its own callers.
type Service interface {
	http.Handler
	Serves(path string) bool
	// Close ends its streams, which would outlast any wait.
	Close()
}

// Server is a standing proxy.
type Server struct {
	Options
	// Passing is the session of requests that are not recorded. It gives the URLs.
	Passing *proxy.Session

	listener net.Listener
	token    string
	// closing ends with Run's context; ctx lasts until every run is stored.
	closing, ctx context.Context
	handlers     sync.WaitGroup

	mu       sync.Mutex
	runs     map[string]*liveRun
	byKey    map[string]*liveRun
	turns    map[string]turn
	declared map[string]run.Declaration
	forks    map[string]*fork
	// forkKeys outlasts a fork, so that what is left of its turn is refused.
	forkKeys      map[string]*fork
	lastForkEnded time.Time
	// waiting wakes the plugins when a fork needs its turn started.
	waiting chan struct{}
}

// Listen opens the server's port and publishes its address.
func Listen(options Options) (_ *Server, err error) {
	s := &Server{
		Options: options, runs: map[string]*liveRun{}, byKey: map[string]*liveRun{}, turns: map[string]turn{},
		declared: map[string]run.Declaration{}, forks: map[string]*fork{}, forkKeys: map[string]*fork{}, waiting: make(chan struct{}),
	}
	if s.token, err = LastingToken(filepath.Join(options.Home, "serve.token")); err != nil {
		return nil, err
	}
	routes, err := routes(options.Engine.Config, s.token)
	if err != nil {
		return nil, err
	}
	if s.listener, err = ListenOnLoopback(options.Address); err != nil {
		return nil, err
	}
	s.Passing = &proxy.Session{
		Gate: options.Engine.OpenLive(context.Background(), &run.Run{}, false), Routes: routes,
		URL: "http://" + s.listener.Addr().String() + "/t/" + s.token,
	}
	if err := s.address().Publish(options.Home); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	return s, nil
}

// ListenOnLoopback opens the port of a --listen flag.
func ListenOnLoopback(address string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil || host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, run.Usagef("--listen %q is not a loopback address with a port; give one such as %s", address, DefaultAddress)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w. Stop what uses the port, or choose another with --listen", err)
	}
	return listener, nil
}

// Addr returns where the server listens.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

func (s *Server) address() attach.Address {
	address := attach.Address{URL: s.Passing.URL, BaseURLs: map[string]string{}}
	for _, route := range s.Passing.Routes {
		address.BaseURLs[route.Name] = s.Passing.BaseURL(route.Name)
	}
	return address
}

// Run serves until ctx ends, lets replies under way finish, and ends every run.
func (s *Server) Run(ctx context.Context) error {
	s.closing, s.ctx = ctx, context.WithoutCancel(ctx)
	server := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	sweeps := time.NewTicker(max(s.Idle/4, time.Millisecond))
	defer sweeps.Stop()
	var err error
	for err == nil && ctx.Err() == nil {
		select {
		case <-sweeps.C:
			s.forgetIdle(time.Now().Add(-s.Idle), false)
		case err = <-failed:
		case <-ctx.Done():
		}
	}
	s.address().Withdraw(s.Home)
	if s.Service != nil {
		s.Service.Close()
	}
	patience, cancel := context.WithTimeout(s.ctx, shutdownWait)
	defer cancel()
	if server.Shutdown(patience) != nil {
		_ = server.Close()
	}
	s.handlers.Wait()
	s.forgetIdle(time.Now().Add(time.Hour), true)
	return err
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.handlers.Add(1)
	defer s.handlers.Done()
	if s.Service != nil && s.Service.Serves(r.URL.Path) {
		s.Service.ServeHTTP(w, r)
		return
	}
	if err := proxy.CheckCaller(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	if r.URL.Path == "/health" {
		answer(w, map[string]string{"status": "ok"})
		return
	}
	token, path, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/t/"), "/")
	if subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1 {
		proxy.Refuse(w, r, http.StatusForbidden, "this URL lacks the server's token; use a whole base URL as `retake serve` prints it")
		return
	}
	in := &request{w: w, http: r, path: path}
	if rest, keyed := strings.CutPrefix(path, "k/"); keyed {
		in.key, in.path, _ = strings.Cut(rest, "/")
		in.key, _ = url.PathUnescape(in.key)
	}
	var ok bool
	if in.body, ok = proxy.PeekBody(w, r); !ok {
		return
	}
	switch section, _, _ := strings.Cut(in.path, "/"); section {
	case "gate":
		s.serveSDK(in)
	case "turns":
		s.serveTurns(in)
	case "forks":
		s.serveForks(in)
	default:
		s.serveTraffic(in)
	}
}

// request is a request that has shown the token.
type request struct {
	w    http.ResponseWriter
	http *http.Request
	// path follows the token and the key, which may be empty.
	path, key string
	body      []byte
}

func (in *request) refuse(status int, format string, args ...any) {
	proxy.Refuse(in.w, in.http, status, fmt.Sprintf(format, args...))
}

func answer(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, run.JSON(value)+"\n")
}
