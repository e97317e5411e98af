package gemini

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

func TestRequestInSnakeCaseWithObjectsForLists(t *testing.T) {
	const content = `{"role":"model","parts":{"function_call":{"name":"f"}}}`
	const body = `{"system_instruction":{"parts":{"text":"s"}},"labels":{"a":"b"},"generation_config":{"seed":1},
		"tools":[{"function_declarations":[{"name":"f"}]},{"googleSearch":{},"computerUse":{}}],"contents":` + content + `}`
	request, err := protocol.ParseRequest("/v1beta/models/m:streamGenerateContent?alt=sse", body)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, request, &wire.Request{
		Model: "m", Stream: true, System: "s", Items: []string{content}, Settings: `{"generation_config":{"seed":1}}`,
		Tools: []wire.Tool{
			{Name: "f", Raw: `{"name":"f"}`},
			{Name: "googleSearch", Raw: `{"googleSearch":{}}`, Hosted: true},
			{Name: "computerUse", Raw: `{"computerUse":{}}`},
		},
	})
	equal(t, wire.Calls(wire.Items(protocol, request)), []wire.Call{{Name: "f", Args: "{}"}})
	equal(t, protocol.WithArgs(parseItem(content), 0, `{"a":1}`).Raw, `{"role":"model","parts":[{"function_call":{"name":"f","args":{"a":1}}}]}`)
	equal(t, strings.Contains(protocol.WithSystem(body, "new"), "systemInstruction"), false)
}

func TestModelIsEscapedInThePath(t *testing.T) {
	path, body := protocol.WithModel("/v1beta/models/old:generateContent?x=1", `{"model":"models/old"}`, "models/a/b?")
	equal(t, path, "/v1beta/models/a%2Fb%3F:generateContent?x=1")
	equal(t, body, `{"model":"models/a/b?"}`)
	equal(t, modelInPath(path), "a/b?")
}

func TestResultsComeBackInTheirExactForm(t *testing.T) {
	for fields, want := range map[string]run.Result{
		`"response":{"output":"ok"}`:               {Text: "ok"},
		`"response":{"error":"no"}`:                {Text: "no", IsError: true},
		`"response":{"a":1,"error":null}`:          {Text: `{"a":1,"error":null}`},
		`"response":{"result":"5"}`:                {Text: "5", Protocol: run.Gemini},
		`"response":{"output":"{}"}`:               {Text: "{}", Protocol: run.Gemini},
		`"response":{},"parts":[{"inlineData":1}]`: {Text: "{}", Protocol: run.Gemini},
	} {
		if want.Protocol != "" {
			want.Content = "{" + fields + "}"
		}
		raw := `{"functionResponse":{` + fields + `,"name":"f"}}`
		part, _ := parsePart(raw)
		equal(t, part.Result, want)
		equal(t, resultPart(wire.Answer{Call: part.Call, Result: part.Result}), raw)
	}
}

func TestAnswersShareOneContent(t *testing.T) {
	const own = `{"functionResponse":{"id":"made-up","name":"b","response":{}}}`
	following := []wire.Item{parseItem(`{"role":"user","parts":[` + own + `]}`), parseItem(`{"parts":[` + own + `]}`), protocol.UserItem("go")}
	answers := []wire.Answer{{Call: wire.Call{ID: "1", Name: "a"}, Result: run.Result{Text: "[1]"}}, {Call: wire.Call{Name: "b"}, Raw: own}}
	const want = `[{"role":"user","parts":[{"functionResponse":{"response":{"output":"[1]"},"name":"a","id":"1"}},` +
		`{"functionResponse":{"name":"b","response":{}}}]},{"role":"user","parts":[{"text":"go"}]}]`
	equal(t, wire.RawArray(protocol.WithAnswers(following, answers)), want)
	equal(t, wire.RawArray(protocol.WithAnswers(following[2:], answers)), want)
}
