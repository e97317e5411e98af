// Package gemini is the generateContent API, as Google AI and Vertex serve it.
package gemini

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// Protocol implements wire.Protocol.
type Protocol struct{}

var _ wire.Protocol = Protocol{}

// Name implements wire.Protocol.
func (Protocol) Name() run.Protocol { return run.Gemini }

// ParseRequest implements wire.Protocol.
func (Protocol) ParseRequest(path, body string) (*wire.Request, error) {
	if run.TooDeep(body) || !gjson.Valid(body) {
		return nil, errors.New("the request is not valid JSON")
	}
	var (
		request     = wire.Request{Model: modelInPath(path), Stream: answersInEvents(path)}
		settings    rawjson.Object
		hasContents bool
	)
	gjson.Parse(body).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "contents":
			request.Items, hasContents = list(value), value.Type == gjson.JSON
		case "systemInstruction", "system_instruction":
			request.System = systemText(value)
		case "tools":
			request.Tools = parseTools(value)
		case "model", "labels", "metadata":
		default:
			settings.Set(key.Str, value.Raw)
		}
		return true
	})
	if !hasContents {
		return nil, errors.New(`the request has no "contents"`)
	}
	request.Settings = settings.String()
	return &request, nil
}

func systemText(instruction gjson.Result) string {
	var texts []string
	for _, part := range partsOf(instruction.Raw) {
		if text := gjson.Get(part, "text").Str; text != "" {
			texts = append(texts, text)
		}
	}
	return cmp.Or(instruction.Str, strings.Join(texts, "\n"))
}

func parseTools(groups gjson.Result) []wire.Tool {
	var tools []wire.Tool
	for _, group := range list(groups) {
		gjson.Parse(group).ForEach(func(key, value gjson.Result) bool {
			switch kind := snakeCase(key.Str); {
			case value.Type == gjson.Null:
			case kind == "function_declarations":
				for _, declaration := range list(value) {
					tools = append(tools, wire.Tool{Name: gjson.Get(declaration, "name").Str, Raw: declaration})
				}
			case key.Str != "":
				// The actions of computer use come back as calls for the program.
				raw := "{" + key.Raw + ":" + value.Raw + "}"
				tools = append(tools, wire.Tool{Name: key.Str, Raw: raw, Hosted: kind != "computer_use"})
			}
			return true
		})
	}
	return tools
}

// WithItems implements wire.Protocol.
func (Protocol) WithItems(body string, items []wire.Item) string {
	return rawjson.SetRaw(body, "contents", wire.RawArray(items))
}

// WithSystem implements wire.Protocol.
func (Protocol) WithSystem(body, system string) string {
	contents := list(gjson.Get(body, "contents"))
	rest := contents
	for len(rest) > 0 && gjson.Get(rest[0], "role").Str == "system" {
		rest = rest[1:]
	}
	if len(rest) < len(contents) {
		body = rawjson.SetRaw(body, "contents", rawjson.Array(rest))
	}
	if system == "" {
		return rawjson.Delete(body, "systemInstruction", "system_instruction")
	}
	return rawjson.SetRaw(body, spelling(body, "systemInstruction"), `{"parts":[`+textPart(system)+`]}`)
}
