package chat

import (
	"testing"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
)

func TestParseRequest(t *testing.T) {
	const function, hosted, legacy = `{"type":"function","function":{"name":"a"}}`, `{"type":"web_search"}`, `{"name":"b"}`
	request, err := protocol.ParseRequest("", `{"model":"m","user":"u","seed":1,"stream_options":{},"messages":[{"role":"user"}],"tools":[`+function+`,`+hosted+`],"functions":[`+legacy+`]}`)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, request, &wire.Request{
		Model: "m", Settings: `{"seed":1}`, Items: []string{`{"role":"user"}`},
		Tools: []wire.Tool{{Name: "a", Raw: function}, {Name: "web_search", Raw: hosted, Hosted: true}, {Name: "b", Raw: legacy}},
	})
	for _, body := range []string{``, `[]`, `{"messages":[]`, `{"input":"hi"}`} {
		if _, err := protocol.ParseRequest("", body); err == nil {
			t.Errorf("%q was accepted", body)
		}
	}
}

func TestWithSystemReplacesTheLeadingPrompts(t *testing.T) {
	equal(t,
		protocol.WithSystem(`{"messages":[{"role":"developer"},{"role":"system"},{"role":"user"},{"role":"system"}]}`, "new"),
		`{"messages":[{"role":"developer","content":"new"},{"role":"user"},{"role":"system"}]}`)
}

func TestWithModelChangesAnAzureDeployment(t *testing.T) {
	path, body := protocol.WithModel("/openai/deployments/old/chat/completions?api-version=1", `{"model":"old"}`, "new")
	equal(t, path+" "+body, `/openai/deployments/new/chat/completions?api-version=1 {"model":"new"}`)
}

func TestEditsTouchOnlyTheirPart(t *testing.T) {
	item := protocol.ParseItem(`{"role":"assistant","content":[{"type":"text","text":""},{"type":"text","text":"a","x":1}],"tool_calls":[{"function":{"name":"f","arguments":"{}"}}]}`)
	equal(t, protocol.WithArgs(protocol.WithText(item, 0, "b"), 1, "[]").Raw,
		`{"role":"assistant","content":[{"type":"text","text":""},{"type":"text","text":"b","x":1}],"tool_calls":[{"function":{"name":"f","arguments":"[]"}}]}`)
	equal(t, protocol.WithArgs(protocol.WithText(item, 1, "b"), 9, "[]"), item)
}

func TestWithAnswers(t *testing.T) {
	blocks := protocol.ParseItem(`{"role":"tool","tool_call_id":"old","content":[{"type":"text","text":"t"}]}`)
	items := protocol.WithAnswers([]wire.Item{blocks, protocol.UserItem("next")}, []wire.Answer{
		{Call: wire.Call{ID: "1"}, Result: blocks.Parts[0].Result},
		{Call: wire.Call{ID: "2"}, Result: run.Result{Text: "t", Content: "[]", Protocol: run.Anthropic}},
		{Call: wire.Call{ID: "3"}, Raw: `{"role":"tool","tool_call_id":"old","x":1}`},
		{Call: wire.Call{Name: "f", Type: "function_call"}, Result: run.Result{Text: "t"}},
	})
	equal(t, wire.RawArray(items), `[{"role":"tool","tool_call_id":"1","content":[{"type":"text","text":"t"}]},`+
		`{"role":"tool","tool_call_id":"2","content":"t"},{"role":"tool","tool_call_id":"3","x":1},`+
		`{"role":"function","name":"f","content":"t"},{"role":"user","content":"next"}]`)
	equal(t, items[3].Parts[0].Result, run.Result{Text: "t"})
}
