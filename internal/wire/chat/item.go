package chat

import (
	"cmp"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/openai"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// The values of Call.Type. A legacy call is a message's one function_call.
const (
	customCall = "custom"
	legacyCall = "function_call"
)

// ParseItem implements [wire.Protocol].
func (Protocol) ParseItem(raw string) wire.Item { return layOut(raw).Item }

func layOut(raw string) *openai.Layout {
	message := gjson.Parse(raw).Map()
	layout := &openai.Layout{Item: wire.Item{Raw: raw, Role: openai.RoleOf(message["role"].Str)}}
	if layout.Role == wire.FromTool {
		call := wire.Call{ID: message["tool_call_id"].String(), Name: message["name"].Str}
		if message["role"].Str == "function" {
			call.Type = legacyCall
		}
		result := openai.ReadResult(message["content"], run.ChatCompletions)
		layout.Add(wire.Part{Kind: wire.ResultPart, Raw: raw, Call: call, Result: result}, "")
		return layout
	}
	reasoning := cmp.Or(message["reasoning_content"].Str, message["reasoning"].Str, openai.Texts(message["reasoning_details"], ""))
	if reasoning != "" {
		layout.Add(wire.Part{Kind: wire.ReasoningPart, Raw: raw, Text: reasoning}, "")
	}
	layout.AddContent(message["content"])
	layout.AddText(raw, message["refusal"].Str, "refusal")
	if audio := message["audio"]; audio.IsObject() {
		layout.Add(wire.Part{Kind: wire.MediaPart, Raw: audio.Raw, Text: "audio"}, "")
	}
	for i, toolCall := range rawjson.Elements(message["tool_calls"]) {
		call, path := readCall(gjson.Parse(toolCall))
		layout.Add(wire.Part{Kind: wire.CallPart, Raw: toolCall, Call: call}, "tool_calls."+strconv.Itoa(i)+"."+path)
	}
	if function := message[legacyCall]; isLegacyCall(function) {
		call := wire.Call{Name: function.Get("name").Str, Args: openai.Args(function.Get("arguments")), Type: legacyCall}
		layout.Add(wire.Part{Kind: wire.CallPart, Raw: function.Raw, Call: call}, "function_call.arguments")
	}
	return layout
}

// readCall reads an entry of tool_calls, or a streamed fragment of one.
func readCall(toolCall gjson.Result) (call wire.Call, argsPath string) {
	namePath, argsPath := "function.name", "function.arguments"
	if toolCall.Get("custom").IsObject() && toolCall.Get(namePath).Str == "" {
		call.Type, namePath, argsPath = customCall, "custom.name", "custom.input"
	}
	call.ID = toolCall.Get("id").String()
	call.Name = toolCall.Get(namePath).Str
	call.Args = openai.Args(toolCall.Get(argsPath))
	return call, argsPath
}

// isLegacyCall tells a call from the blank one that some servers put in every message.
func isLegacyCall(function gjson.Result) bool {
	return function.Get("name").Str != "" || openai.Args(function.Get("arguments")) != ""
}

// hasCalls reports whether a message or a delta holds any part of a call.
func hasCalls(message gjson.Result) bool {
	calls := message.Get("tool_calls")
	return len(calls.Array()) > 0 || isLegacyCall(message.Get(legacyCall))
}

func textMessage(role, text string) string {
	return `{"role":` + rawjson.Quote(role) + `,"content":` + rawjson.Quote(text) + `}`
}

// UserItem implements [wire.Protocol].
func (p Protocol) UserItem(text string) wire.Item { return p.ParseItem(textMessage("user", text)) }

// WithText implements [wire.Protocol].
func (p Protocol) WithText(item wire.Item, part int, text string) wire.Item {
	return p.ParseItem(layOut(item.Raw).Replace(part, wire.TextPart, text))
}

// WithArgs implements [wire.Protocol].
func (p Protocol) WithArgs(item wire.Item, part int, args string) wire.Item {
	return p.ParseItem(layOut(item.Raw).Replace(part, wire.CallPart, args))
}

// WithAnswers implements [wire.Protocol].
func (p Protocol) WithAnswers(following []wire.Item, answers []wire.Answer) []wire.Item {
	var items []wire.Item
	for _, answer := range answers {
		items = append(items, p.ParseItem(resultMessage(answer)))
	}
	return append(items, openai.WithoutResults(following)...)
}

func resultMessage(answer wire.Answer) string {
	content := openai.ResultJSON(answer.Result, run.ChatCompletions)
	switch {
	case answer.Call.Type == legacyCall:
		return cmp.Or(answer.Raw, `{"role":"function","name":`+rawjson.Quote(answer.Call.Name)+`,"content":`+content+`}`)
	case answer.Raw != "":
		return rawjson.Set(answer.Raw, "tool_call_id", answer.Call.ID)
	}
	return `{"role":"tool","tool_call_id":` + rawjson.Quote(answer.Call.ID) + `,"content":` + content + `}`
}
