package anthropic

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
)

var protocol Protocol

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestRequestIsSplit(t *testing.T) {
	request, err := protocol.ParseRequest("/v1/messages", `{"model":"m","max_tokens":5,"metadata":{"user_id":"u"},
		"cache_control":{"type":"ephemeral"},"system":[{"type":"text","text":"a","cache_control":{}},{"type":"text","text":"b"}],
		"tools":[{"name":"mine"},{"type":"bash_20250124","name":"bash"},{"type":"memory_20250818","name":"memory"},
		{"type":"web_search_20250305","name":"web_search"}],"messages":[]}`)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, request.System, "a\nb")
	equal(t, request.Settings, `{"max_tokens":5}`)
	hosted := map[string]bool{}
	for _, tool := range request.Tools {
		hosted[tool.Name] = tool.Hosted
	}
	equal(t, hosted, map[string]bool{"mine": false, "bash": false, "memory": false, "web_search": true})
}

func TestMCPServerIsAHostedTool(t *testing.T) {
	request, err := protocol.ParseRequest("", `{"messages":[],"mcp_servers":[{"name":"mail","authorization_token":"t"}]}`)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, request.Tools, []wire.Tool{{Name: "mail", Raw: `{"name":"mail"}`, Hosted: true}})
}

func TestCloudsNameTheModelInThePath(t *testing.T) {
	const body, model = `{"messages":[]}`, "a/b?:0"
	for path, want := range map[string]string{
		"/model/old%3A0/invoke":                 "/model/a%2Fb%3F%3A0/invoke",
		"/v1/models/old@1:streamRawPredict?x=1": "/v1/models/a%2Fb%3F%3A0:streamRawPredict?x=1",
	} {
		newPath, newBody := protocol.WithModel(path, body, model)
		equal(t, []string{newPath, newBody, modelInPath(newPath)}, []string{want, body, model})
	}
}

func TestUnbindOnlyWhereASignatureCouldBreak(t *testing.T) {
	const signed = `"messages":[{"role":"assistant","content":[{"type":"thinking","thinking":"","signature":"s"}]}]`
	body, changed := Unbind(`{"thinking":{"type":"adaptive"},` + signed + `}`)
	equal(t, changed, true)
	equal(t, body, `{"thinking":{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}},`+signed+`}`)
	for _, same := range []string{
		body,
		`{` + signed + `}`,
		`{"thinking":{"type":"disabled"},` + signed + `}`,
		`{"thinking":{"type":"enabled"},"messages":[{"role":"user","content":"hi"}]}`,
	} {
		if got, changed := Unbind(same); changed || got != same {
			t.Errorf("%s became %s", same, got)
		}
	}
}

func TestEditsSkipEmptyText(t *testing.T) {
	item := parseItem(`{"role":"assistant","content":[{"type":"text","text":""},{"type":"text","text":"a","x":1},{"type":"tool_use","input":{}}]}`)
	item = protocol.WithArgs(protocol.WithText(item, 0, "b"), 1, `{"n":1}`)
	equal(t, item.Raw, `{"role":"assistant","content":[{"type":"text","text":""},{"type":"text","text":"b","x":1},{"type":"tool_use","input":{"n":1}}]}`)
}

func TestResultIgnoresItsSpelling(t *testing.T) {
	const image = `{"type":"image","source":{"data":"AA=="}`
	for content, want := range map[string]run.Result{
		`"ok"`: {Text: "ok"},
		`[{"type":"text","text":"ok","cache_control":{}}]`: {Text: "ok"},
		`[` + image + `,"cache_control":{}}]`:              {Content: `[` + image + `}]`, Protocol: run.Anthropic},
	} {
		equal(t, parseBlock(`{"type":"tool_result","content":`+content+`}`).Result, want)
	}
}

func TestAnswersGoFirstInTheNextUserMessage(t *testing.T) {
	const own = `{"type":"tool_result","tool_use_id":"b","content":"2","x":1}`
	answers := []wire.Answer{
		{Call: wire.Call{ID: "a"}, Result: run.Result{Text: "1", IsError: true, Content: "[]", Protocol: run.Gemini}},
		{Call: wire.Call{ID: "b"}, Raw: strings.Replace(own, `"b"`, `"other"`, 1)},
	}
	const want = `[{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"1","is_error":true},` + own + `,{"type":"text","text":"go"}]}]`
	for _, following := range [][]wire.Item{
		{protocol.UserItem("go")},
		{parseItem(`{"role":"user","content":[{"type":"text","text":"go"},` + own + `]}`)},
		{protocol.UserItem("go"), parseItem(`{"role":"user","content":[` + own + `]}`)},
	} {
		equal(t, wire.RawArray(protocol.WithAnswers(following, answers)), want)
	}
}
