package translate

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

const callingConfig = "toolConfig.functionCallingConfig."

// choice says whether the model must call a tool. mode is auto, none or any.
type choice struct {
	mode, tool string
	oneAtATime bool
}

func (r *Request) readChoice(f fields) choice {
	given := f.take("tool_choice", "function_call", callingConfig+"mode")
	c := choice{
		mode: strings.ToLower(cmp.Or(given.Str, given.Get("type").Str)), tool: firstText(given, "name", "function.name", "custom.name"),
		oneAtATime: f.take("parallel_tool_calls").Type == gjson.False || given.Get("disable_parallel_tool_use").Bool(),
	}
	if allowed := f[callingConfig+"allowedFunctionNames"].Array(); len(allowed) == 1 && c.mode == "any" {
		c.tool = f.take(callingConfig + "allowedFunctionNames").Get("0").Str
	}
	if c.tool != "" {
		c.tool = r.alias(c.tool)
	}
	_, offered := r.tools[c.tool]
	switch {
	case offered, c.mode == "required", c.mode == "any":
		c.mode = "any"
	case given.Exists() && c.mode != "auto" && c.mode != "none":
		r.Losses.Add(run.LostParameter, "the tool choice %s", cmp.Or(c.tool, c.mode))
		c.mode, c.tool = "", ""
	}
	return c
}

func (r *Request) withChoice(body string, f fields) string {
	c, to := r.readChoice(f), r.to.Name()
	path := "tool_choice"
	var value any
	switch {
	case to == run.Anthropic && c.tool != "":
		value = object{"type": "tool", "name": c.tool}
	case to == run.Anthropic:
		value = object{"type": cmp.Or(c.mode, "auto")}
	case to == run.Gemini && c.tool != "":
		path, value = "toolConfig.functionCallingConfig", object{"mode": "ANY", "allowedFunctionNames": []string{c.tool}}
	case to == run.Gemini:
		path, value = callingConfig+"mode", strings.ToUpper(c.mode)
	case to == run.Responses && c.tool != "":
		value = object{"type": "function", "name": c.tool}
	case c.tool != "":
		value = object{"type": "function", "function": object{"name": c.tool}}
	default:
		value = strings.Replace(c.mode, "any", "required", 1)
	}
	if c.mode != "" || to == run.Anthropic && c.oneAtATime {
		body = rawjson.SetRaw(body, path, run.JSON(value))
	}
	switch {
	case !c.oneAtATime, c.mode == "none":
	case to == run.Gemini:
		r.Losses.Add(run.LostParameter, "the limit of one tool call in a reply")
	case to == run.Anthropic:
		body = rawjson.SetRaw(body, "tool_choice.disable_parallel_tool_use", "true")
	default:
		body = rawjson.SetRaw(body, "parallel_tool_calls", "false")
	}
	return body
}

// withFormat carries over the demand for an answer in JSON.
func (r *Request) withFormat(body string, f fields) string {
	const mimeType = "generationConfig.responseMimeType"
	format := f.take("response_format", "text.format", "output_config.format", "output_format")
	kind := format.Get("type").Str
	if inner := format.Get("json_schema"); inner.IsObject() {
		format = inner
	}
	schema := format.Get("schema")
	if f[mimeType].Str == "application/json" {
		f.take(mimeType)
		kind, schema = "json_object", f.take("generationConfig.responseJsonSchema", "generationConfig.responseSchema")
	}
	to := r.to.Name()
	switch {
	case kind == "" || kind == "text":
		return body
	case !schema.IsObject() && (to == run.Anthropic || kind != "json_object"):
		r.Losses.Add(run.LostParameter, "the answer format %s", kind)
		return body
	}
	described := object{"type": "json_object"}
	if schema.IsObject() {
		described = object{"type": "json_schema", "schema": json.RawMessage(r.schema(schema.Raw))}
	}
	if text := format.Get("description").Str; text != "" && isOpenAI(r.to) {
		described["description"] = text
	} else if text != "" {
		r.Losses.Add(run.LostParameter, "the description of the answer format")
	}
	if schema.IsObject() && isOpenAI(r.to) {
		described["name"], described["strict"] = cmp.Or(format.Get("name").Str, "answer"), format.Get("strict").Bool()
	}
	switch {
	case to == run.Anthropic:
		return rawjson.SetRaw(body, "output_config.format", run.JSON(described))
	case to == run.Responses:
		return rawjson.SetRaw(body, "text.format", run.JSON(described))
	case to == run.Gemini && schema.IsObject():
		body = rawjson.SetRaw(body, "generationConfig.responseJsonSchema", run.JSON(described["schema"]))
		fallthrough
	case to == run.Gemini:
		return rawjson.Set(body, mimeType, "application/json")
	case schema.IsObject():
		delete(described, "type")
		described = object{"type": "json_schema", "json_schema": described}
	}
	return rawjson.SetRaw(body, "response_format", run.JSON(described))
}
