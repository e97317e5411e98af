package gemini

import (
	"cmp"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

const normalStop = "STOP"

// ParseReply implements wire.Protocol. It also reads an array of chunks.
func (Protocol) ParseReply(body string) *wire.Reply {
	if run.TooDeep(body) || !gjson.Valid(body) {
		return &wire.Reply{}
	}
	root, a := gjson.Parse(rawjson.Compact(body)), newAssembler()
	for _, raw := range list(root) {
		c := parseChunk(gjson.Parse(raw))
		if root.IsObject() {
			// A single value is all there is, with or without a finish reason.
			for index := range c.finished {
				c.finished[index] = true
			}
		}
		a.addChunk(c)
	}
	return a.Reply()
}

// replyOf takes an envelope that is a response whose one candidate lacks its content.
func replyOf(envelope string, parts []string) *wire.Reply {
	c := parseChunk(gjson.Parse(envelope))
	stop := cmp.Or(finishReason(c.first), c.blockReason)
	reply := &wire.Reply{
		ID:         get(c.root, "responseId").Str,
		Model:      get(c.root, "modelVersion").Str,
		Usage:      readTokens(c.root.Get("usageMetadata")).Usage,
		StopReason: stop,
		Truncated:  stop == "MAX_TOKENS",
		Envelope:   envelope,
	}
	if len(parts) > 0 {
		reply.Items = []wire.Item{parseItem(modelContent(parts))}
	}
	return reply
}

func modelContent(parts []string) string {
	return `{"role":"model","parts":` + rawjson.Array(parts) + `}`
}

func replyParts(reply *wire.Reply) []string {
	var parts []string
	for _, item := range reply.Items {
		parts = append(parts, partsOf(item.Raw)...)
	}
	return parts
}

// envelopeOf returns the response around the parts. The fields of reply win over its Envelope.
func envelopeOf(reply *wire.Reply) string {
	envelope := cmp.Or(reply.Envelope, "{}")
	if c := parseChunk(gjson.Parse(envelope)); c.blockReason == "" || c.first.Exists() {
		candidate := cmp.Or(c.first.Raw, `{"index":0}`)
		candidate = rawjson.Set(candidate, spelling(candidate, "finishReason"), cmp.Or(reply.StopReason, normalStop))
		envelope = rawjson.SetRaw(envelope, "candidates", "["+candidate+"]")
	}
	envelope = withUsage(envelope, usageOf(reply))
	return withIdentity(envelope, reply.ID, reply.Model)
}

func withIdentity(response, id, model string) string {
	if model != "" {
		response = rawjson.Set(response, "modelVersion", model)
	}
	if id != "" {
		response = rawjson.Set(response, "responseId", id)
	}
	return response
}

// withContent puts parts into the first candidate of a response, if there is one or needs to be.
func withContent(response string, parts []string) string {
	candidate := gjson.Get(response, "candidates.0")
	if len(parts) == 0 {
		if !candidate.Exists() {
			return response
		}
		// Google's SDKs take a content without parts for a broken reply.
		parts = []string{textPart("")}
	}
	filled := rawjson.SetRaw(rawjson.Without(candidate.Raw), "content", modelContent(parts))
	return rawjson.SetRaw(response, "candidates", "["+filled+"]")
}

// NewReply implements wire.Protocol.
func (Protocol) NewReply(id, model, text string, calls []wire.Call, usage run.Usage) *wire.Reply {
	var parts []string
	if text != "" {
		parts = append(parts, textPart(text))
	}
	for _, call := range calls {
		part := `{"functionCall":{"name":` + rawjson.Quote(call.Name) + `,"args":` + argsOf(call.Args) + `}}`
		if call.ID != "" {
			part = rawjson.Set(part, "functionCall.id", call.ID)
		}
		parts = append(parts, part)
	}
	reply := replyOf(envelopeOf(&wire.Reply{ID: id, Model: model, Usage: usage}), parts)
	reply.Complete = true
	return reply
}

var errorStatuses = map[int]string{
	400: "INVALID_ARGUMENT",
	401: "UNAUTHENTICATED",
	403: "PERMISSION_DENIED",
	404: "NOT_FOUND",
	409: "ABORTED",
	429: "RESOURCE_EXHAUSTED",
	502: "UNAVAILABLE",
	503: "UNAVAILABLE",
	504: "DEADLINE_EXCEEDED",
}

// ErrorBody implements wire.Protocol.
func (Protocol) ErrorBody(status int, message string) string {
	general := "FAILED_PRECONDITION"
	if status >= 500 {
		general = "INTERNAL"
	}
	return fmt.Sprintf(`{"error":{"code":%d,"message":%s,"status":%q}}`,
		status, rawjson.Quote(message), cmp.Or(errorStatuses[status], general))
}
