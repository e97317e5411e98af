package gemini

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// ParseItem implements wire.Protocol.
func (Protocol) ParseItem(raw string) wire.Item { return parseItem(raw) }

func parseItem(raw string) wire.Item {
	item := wire.Item{Raw: raw, Role: wire.FromUser}
	switch gjson.Get(raw, "role").Str {
	case "model", "assistant":
		item.Role = wire.FromAssistant
	case "system":
		item.Role = wire.FromSystem
	}
	for _, raw := range partsOf(raw) {
		if part, found := parsePart(raw); found {
			item.Parts = append(item.Parts, part)
		}
	}
	return item
}

func partsOf(content string) []string { return list(gjson.Get(content, "parts")) }

// parsePart finds nothing in empty text, or in a signature that stands alone.
func parsePart(raw string) (part wire.Part, found bool) {
	object := gjson.Parse(raw)
	part.Raw = raw
	if call := get(object, "functionCall"); call.IsObject() {
		part.Kind, part.Call = wire.CallPart, callOf(call)
		part.Call.Args = "{}"
		if args := call.Get("args"); args.Type != gjson.Null {
			part.Call.Args = args.Raw
		}
		return part, true
	}
	if response := get(object, "functionResponse"); response.IsObject() {
		part.Kind, part.Call, part.Result = wire.ResultPart, callOf(response), parseResult(response)
		return part, true
	}
	if part.Text = object.Get("text").Str; part.Text != "" {
		if object.Get("thought").Bool() {
			part.Kind = wire.ReasoningPart
		}
		return part, true
	}
	for _, name := range []string{"inlineData", "fileData"} {
		if media := get(object, name); media.IsObject() {
			part.Kind, part.Text = wire.MediaPart, cmp.Or(get(media, "mimeType").Str, name)
			return part, true
		}
	}
	part.Kind, part.Text = wire.OtherPart, firstDataField(object)
	return part, part.Text != ""
}

func callOf(object gjson.Result) wire.Call {
	return wire.Call{ID: object.Get("id").Str, Name: object.Get("name").Str}
}

func firstDataField(part gjson.Result) (name string) {
	part.ForEach(func(key, value gjson.Result) bool {
		if value.Type != gjson.Null && !slices.Contains([]string{"text", "thought", "thought_signature"}, snakeCase(key.Str)) {
			name = key.Str
		}
		return name == ""
	})
	return name
}

func isCall(part string) bool { return get(gjson.Parse(part), "functionCall").IsObject() }

func isResult(part string) bool { return get(gjson.Parse(part), "functionResponse").IsObject() }

// isBareText reports whether a part is text or thought and nothing else. Only
// such parts may be split or merged: a signature must stay with its own text.
func isBareText(part string) bool {
	return gjson.Get(part, "text").Type == gjson.String && rawjson.Without(part, "text", "thought") == "{}"
}

func textPart(text string) string { return `{"text":` + rawjson.Quote(text) + `}` }

// argsOf makes arguments into the object that the API demands.
func argsOf(args string) string {
	switch {
	case strings.TrimSpace(args) == "":
		return "{}"
	case rawjson.IsObject(args):
		return rawjson.Compact(args)
	}
	return `{"input":` + rawjson.Quote(args) + `}`
}

// UserItem implements wire.Protocol.
func (Protocol) UserItem(text string) wire.Item {
	return parseItem(`{"role":"user","parts":[` + textPart(text) + `]}`)
}

// WithText implements wire.Protocol.
func (Protocol) WithText(item wire.Item, part int, text string) wire.Item {
	return withPart(item, part, wire.TextPart, func(raw string) string { return rawjson.Set(raw, "text", text) })
}

// WithArgs implements wire.Protocol.
func (Protocol) WithArgs(item wire.Item, part int, args string) wire.Item {
	return withPart(item, part, wire.CallPart, func(raw string) string {
		return rawjson.SetRaw(raw, spelling(raw, "functionCall")+".args", argsOf(args))
	})
}

// withPart edits the JSON behind Parts[index], if that is of the given kind.
func withPart(item wire.Item, index int, kind wire.PartKind, edit func(raw string) string) wire.Item {
	raws := partsOf(item.Raw)
	for i, raw := range raws {
		part, found := parsePart(raw)
		if !found {
			continue
		}
		if index == 0 && part.Kind == kind {
			raws[i] = edit(raw)
			return withParts(item, raws)
		}
		index--
	}
	return item
}

func withParts(item wire.Item, parts []string) wire.Item {
	return parseItem(rawjson.SetRaw(item.Raw, "parts", rawjson.Array(parts)))
}
