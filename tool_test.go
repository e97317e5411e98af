package retake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/build"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestImportsOnlyTheStandardLibrary(t *testing.T) {
	pkg, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range pkg.Imports {
		if host, _, _ := strings.Cut(path, "/"); strings.Contains(host, ".") {
			t.Errorf("the SDK imports %s", path)
		}
	}
}

func TestMistakesPanicAtDefinition(t *testing.T) {
	for want, options := range map[string]DebugToolOptions[int, int]{
		"no Name":                          {Execute: echo[int]},
		"no Execute":                       {Name: "a"},
		`unknown SideEffectLevel "read"`:   {Name: "a", Execute: echo[int], SideEffectLevel: "read"},
		`unknown DefaultReplayPolicy "no"`: {Name: "a", Execute: echo[int], DefaultReplayPolicy: "no"},
	} {
		if got := fmt.Sprint(recovered(func() { DefineDebugTool(options) })); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPlainCallDoesNotAllocate(t *testing.T) {
	t.Setenv(urlVariable, "")
	tool := define(declaration{Name: "a"}, echo[[4]string])
	ctx := WithCallID(t.Context(), "call_1")
	same(t, testing.AllocsPerRun(100, func() { _, _ = tool.Execute(ctx, [4]string{"a"}) }), 0)
}

func TestLargeIntegersInAnyStayExact(t *testing.T) {
	result, err := decodeResult[any]([]byte("9007199254740993"))
	same(t, []any{result, err}, []any{json.Number("9007199254740993"), nil})
}

// refusingGate refuses every call, giving its own name as the reason.
func refusingGate(t *testing.T, name string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"action": "refuse", "error": name})
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestWhichGateIsAsked(t *testing.T) {
	t.Setenv(urlVariable, refusingGate(t, "environment"))
	tool := define(declaration{Name: "a"}, echo[int])
	asked := func(ctx context.Context) string {
		_, err := tool.Execute(ctx, 1)
		return strings.TrimPrefix(fmt.Sprint(err), "retake refused the call of a: ")
	}
	same(t, asked(WithGate(t.Context(), refusingGate(t, "context")+"/")), "context")
	same(t, asked(WithGate(t.Context(), "")), "environment")
	t.Setenv(urlVariable, "")
	same(t, asked(t.Context()), "environment")
}

func TestCancellingEndsTheWaitForAPerson(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	t.Setenv(urlVariable, "")
	_, err := define(declaration{Name: "a"}, echo[int]).Execute(WithGate(ctx, server.URL), 1)
	same(t, errors.Is(err, ErrRefused) && errors.Is(err, context.Canceled), true)
}
