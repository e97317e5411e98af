package traffic

import (
	"strings"
	"testing"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/testkit/world"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/protocols"
)

// dialect is a small conversation in one protocol.
type dialect struct {
	protocol run.Protocol
	// base names the variable that holds the base URL.
	base, path, body string
	errorEvent       string
}

var (
	chat = dialect{
		run.ChatCompletions, "OPENAI_BASE_URL", "/chat/completions",
		`{"model":"m","messages":[{"role":"user","content":"Hello"}]}`,
		`data: {"error":{"message":"overloaded","type":"server_error"}}`,
	}
	responses = dialect{
		run.Responses, "OPENAI_BASE_URL", "/responses",
		`{"model":"m","input":"Hello"}`,
		"event: response.failed\n" + `data: {"type":"response.failed","response":{"id":"r1","status":"failed","error":{"code":"server_error","message":"overloaded"}}}`,
	}
	anthropic = dialect{
		run.Anthropic, "ANTHROPIC_BASE_URL", "/v1/messages",
		`{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"Hello"}]}`,
		"event: error\n" + `data: {"type":"error","error":{"type":"overloaded_error","message":"overloaded"}}`,
	}
	gemini = dialect{
		run.Gemini, "GOOGLE_GEMINI_BASE_URL", "/v1beta/models/m:generateContent",
		`{"contents":[{"role":"user","parts":[{"text":"Hello"}]}]}`,
		`data: {"error":{"code":503,"message":"overloaded","status":"UNAVAILABLE"}}`,
	}
	dialects = []dialect{chat, responses, anthropic, gemini}
)

func inEachProtocol(t *testing.T, test func(*testing.T, *world.World, dialect)) {
	t.Parallel()
	for _, d := range dialects {
		t.Run(string(d.protocol), func(t *testing.T) { test(t, parallelWorld(t), d) })
	}
}

func (d dialect) ask() request { return request{Base: d.base, Path: d.path, Body: []byte(d.body)} }

func (d dialect) askForStream() request {
	r := d.ask()
	if d.protocol == run.Gemini {
		r.Path = "/v1beta/models/m:streamGenerateContent?alt=sse"
	} else {
		r.Body = []byte(`{"stream":true,` + d.body[1:])
	}
	return r
}

func (d dialect) encode(asStream bool, text string, calls []wire.Call) string {
	protocol := protocols.Named(d.protocol)
	return protocol.Encode(d.path, protocol.NewReply("r1", "m", text, calls, run.Usage{Input: 7, Output: 3}), asStream)
}

func (d dialect) answer(text string, calls ...wire.Call) served {
	return whole(d.encode(false, text, calls))
}

// streamed ends its lines in LF in every protocol, so that tests can cut it up.
func (d dialect) streamed(text string, calls ...wire.Call) served {
	return stream(strings.ReplaceAll(d.encode(true, text, calls), "\r\n", "\n"))
}

// beginning returns a stream up to the event that holds its first word.
func (d dialect) beginning() string {
	body := d.streamed("Once upon a time").Body
	word := strings.Index(body, "Once")
	return body[:word+strings.Index(body[word:], "\n\n")+2]
}
