package retake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
)

// protocolCase is an entry of sdk/protocol-cases.json, which docs/sdk-protocol.md explains.
type protocolCase struct {
	Name, Mode, Gate, CallID, ArgsType, ResultType string
	Tool                                           declaration
	Args                                           json.RawMessage
	Function                                       struct {
		Calls           *declaration
		Cancels, Panics bool
		Fails           *string
		Returns         json.RawMessage
	}
	Exchanges []exchange
	Expect    struct {
		Result, Received     json.RawMessage
		Error, Refused       *string
		Panics               bool
		Executions, Warnings int
	}
}

type exchange struct {
	Route           string
	Request, Answer json.RawMessage
	Status          int
	Drop            bool
}

const token = "secret-token"

func TestProtocolCases(t *testing.T) {
	text, err := os.ReadFile("sdk/protocol-cases.json")
	if err != nil {
		t.Fatal(err)
	}
	cases, err := decode[[]protocolCase](text)
	if err != nil || len(cases) == 0 {
		t.Fatal("no cases:", err)
	}
	runners := map[[2]string]func(*testing.T, protocolCase){
		{"", ""}:        runCase[any, any],
		{"object", ""}:  runCase[map[string]any, any],
		{"", "string"}:  runCase[any, string],
		{"", "integer"}: runCase[any, int64],
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) { runners[[2]string{c.ArgsType, c.ResultType}](t, c) })
	}
}

func runCase[A, R any](t *testing.T, c protocolCase) {
	ctx, cancel := context.WithCancel(WithCallID(t.Context(), c.CallID))
	defer cancel()
	t.Setenv(modeVariable, c.Mode)
	t.Setenv(urlVariable, "")
	switch url := scriptedGate(t, c.Exchanges); c.Gate {
	case "environment":
		t.Setenv(urlVariable, url)
	case "call":
		ctx = WithGate(ctx, url)
	}
	stderr := captureStderr(t)

	var inner DebugToolDef[A, A]
	executions := 0
	tool := define(c.Tool, func(ctx context.Context, args A) (result R, err error) {
		executions++
		if c.Expect.Received != nil {
			same(t, args, value[A](t, c.Expect.Received))
		}
		if c.Function.Calls != nil {
			_, err = inner.Execute(ctx, args)
		}
		if c.Function.Cancels {
			cancel()
		}
		if c.Function.Panics {
			panic("on purpose")
		}
		if c.Function.Fails != nil {
			return result, errors.New(*c.Function.Fails)
		}
		return value[R](t, c.Function.Returns), err
	})
	if c.Function.Calls != nil {
		inner = define(*c.Function.Calls, echo[A])
	}

	var result R
	var err error
	panicked := recovered(func() { result, err = tool.Execute(ctx, value[A](t, c.Args)) })
	same(t, panicked != nil, c.Expect.Panics)
	same(t, executions, c.Expect.Executions)
	same(t, strings.Count(stderr(), "\n"), c.Expect.Warnings)
	same(t, errors.Is(err, ErrRefused), c.Expect.Refused != nil)
	same(t, err != nil, c.Expect.Error != nil || c.Expect.Refused != nil)
	switch {
	case c.Expect.Result != nil:
		same(t, result, value[R](t, c.Expect.Result))
	case c.Expect.Error != nil:
		same(t, err.Error(), *c.Expect.Error)
	case c.Expect.Refused != nil:
		same(t, strings.Contains(err.Error(), *c.Expect.Refused), true)
		same(t, strings.Contains(err.Error(), token), false)
	}
}

// scriptedGate serves the exchanges in order, and fails the test on any other request.
func scriptedGate(t *testing.T, exchanges []exchange) string {
	script := make(chan exchange, len(exchanges))
	for _, next := range exchanges {
		script <- next
	}
	close(script)
	placeholders := strings.NewReplacer("$client", ClientID(), `"$pid"`, strconv.Itoa(os.Getpid()))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got, _ := decode[map[string]any](body)
		if why, _ := got["unfit"].(string); why != "" {
			got["unfit"] = "$text"
		}
		next := <-script
		want, _ := decode[map[string]any]([]byte(placeholders.Replace(string(next.Request))))
		if r.Method != http.MethodPost || r.URL.Path != "/"+token+"/gate/v1/"+next.Route || !reflect.DeepEqual(got, want) {
			t.Errorf("got %s %s %s, want %s %s", r.Method, r.URL.Path, body, next.Route, next.Request)
		}
		if next.Drop {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(cmp.Or(next.Status, http.StatusOK))
		_ = json.NewEncoder(w).Encode(next.Answer)
	}))
	t.Cleanup(func() {
		server.Close()
		for missed := range script {
			t.Errorf("never got %s %s", missed.Route, missed.Request)
		}
	})
	return server.URL + "/" + token
}

func captureStderr(t *testing.T) (read func() string) {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	original := os.Stderr
	os.Stderr = file
	warned.Store(false)
	t.Cleanup(func() {
		os.Stderr = original
		_ = file.Close()
	})
	return func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

var unencodable any = make(chan int)

func value[T any](t *testing.T, text json.RawMessage) T {
	t.Helper()
	if stand, ok := unencodable.(T); ok && string(text) == `"$unencodable"` {
		return stand
	}
	decoded, err := decode[T](text)
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func define[A, R any](tool declaration, function func(context.Context, A) (R, error)) DebugToolDef[A, R] {
	return DefineDebugTool(DebugToolOptions[A, R]{tool.Name, tool.Level, tool.Policy, function})
}

func echo[T any](_ context.Context, args T) (T, error) { return args, nil }

func recovered(f func()) (cause any) {
	defer func() { cause = recover() }()
	f()
	return nil
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}
