package translate

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
)

const (
	earlierReasoning = "the earlier model's reasoning"
	cacheMarkers     = "cache markers"
)

// carried lists the fields of messages and blocks that are translated, or that
// say nothing to a model.
var carried = []string{
	"role", "type", "id", "index", "status", "content", "parts", "text", "refusal", "thought", "audio",
	"tool_calls", "tool_call_id", "function", "function_call", "custom", "call_id", "namespace", "arguments", "input", "output",
	"tool_use_id", "is_error", "functionCall", "functionResponse", "function_response", "reasoning", "reasoning_content",
}

// noteItemExtras reports the fields of an item that no part of it stands for.
func (r *Request) noteItemExtras(item wire.Item) {
	isOpaque := func(p wire.Part) bool { return p.Kind == wire.ReasoningPart || p.Kind == wire.OtherPart }
	if r.from.Name() == run.Responses && slices.ContainsFunc(item.Parts, func(p wire.Part) bool { return isOpaque(p) && p.Raw == item.Raw }) {
		return
	}
	whole := gjson.Parse(item.Raw)
	r.noteExtras(whole)
	if name := whole.Get("name").Str; name != "" && whole.Get("role").Exists() && item.Role != wire.FromTool {
		r.Losses.Add(run.LostContent, "the field name of a message")
	}
	for _, list := range []string{"content", "parts", "tool_calls"} {
		for _, b := range whole.Get(list).Array() {
			isDropped := slices.ContainsFunc(item.Parts, func(p wire.Part) bool { return isOpaque(p) && p.Raw == b.Raw })
			if !isDropped {
				r.noteExtras(b)
			}
		}
	}
}

func (r *Request) noteExtras(value gjson.Result) {
	if !value.IsObject() {
		return
	}
	value.ForEach(func(key, field gjson.Result) bool {
		switch name := key.Str; {
		case isEmpty(field), name == "name", slices.Contains(carried, name), slices.Contains(mediaFields, name):
		case name == "cache_control":
			r.Losses.Add(run.LostCache, cacheMarkers)
		case slices.Contains([]string{"thoughtSignature", "thought_signature", "reasoning_details", "extra_content"}, name):
			r.Losses.Add(run.LostReasoning, "the earlier model's signatures (%s)", name)
		default:
			r.Losses.Add(run.LostContent, "the field %s of a message", name)
		}
		return true
	})
}

func isEmpty(value gjson.Result) bool {
	return value.Type == gjson.Null || slices.Contains([]string{`""`, "[]", "{}"}, value.Raw)
}
