package translate

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// toolNames maps the name that the provider sees to the program's name and type of call.
type toolNames map[string]wire.Call

var (
	portableName = regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_-]{0,63}$`)
	notPortable  = regexp.MustCompile(`[^a-zA-Z0-9_]`)
	// geminiType is a type in Gemini's own schemas, which spell it in capitals.
	geminiType = regexp.MustCompile(`("type"\s*:\s*)"(STRING|NUMBER|INTEGER|BOOLEAN|ARRAY|OBJECT|NULL)"`)
)

var customTypes = map[run.Protocol]string{run.ChatCompletions: "custom", run.Responses: "custom_tool_call"}

func isCustom(callType string) bool { return strings.HasPrefix(callType, "custom") }

// alias returns a name that every provider takes. The hash keeps two tools from
// sharing one, and with it a policy.
func (r *Request) alias(name string) string {
	if portableName.MatchString(name) {
		return name
	}
	plain, hash := notPortable.ReplaceAllString(name, "_"), sha256.Sum256([]byte(name))
	alias := fmt.Sprintf("_%s_%x", plain[:min(len(plain), 54)], hash[:4])
	if _, known := r.tools[alias]; !known {
		r.tools[alias] = wire.Call{Name: name}
		r.Losses.Add(run.Altered, "the tool %s goes as %s", name, alias)
	}
	return alias
}

// original returns a call of the provider in the program's terms.
func (n toolNames) original(asked wire.Call) wire.Call {
	tool := n[asked.Name]
	c := wire.Call{ID: asked.ID, Name: cmp.Or(tool.Name, asked.Name), Args: cmp.Or(asked.Args, "{}"), Type: tool.Type}
	if input := gjson.Get(c.Args, "input"); isCustom(c.Type) && input.Type == gjson.String {
		c.Args = input.Str
	}
	return c
}

// objectArgs returns arguments as the JSON object that a function takes.
func objectArgs(c wire.Call) string {
	if args := cmp.Or(c.Args, "{}"); !isCustom(c.Type) && rawjson.IsObject(args) {
		return args
	}
	return `{"input":` + rawjson.Quote(c.Args) + `}`
}

func (r *Request) writeTools(out *rawjson.Object, tools []wire.Tool) (hasAny bool) {
	r.tools = toolNames{}
	var definitions []object
	for _, tool := range tools {
		if definition := r.define(tool); definition != nil {
			definitions = append(definitions, definition)
		}
	}
	switch {
	case len(definitions) == 0:
		return false
	case r.to.Name() == run.Gemini:
		definitions = []object{{"functionDeclarations": definitions}}
	}
	out.Set("tools", run.JSON(definitions))
	return true
}

var schemaFields = []string{"parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema"}

// define returns nil for a tool that only its own provider knows.
func (r *Request) define(tool wire.Tool) object {
	whole := gjson.Parse(tool.Raw)
	kind, source := whole.Get("type").Str, whole
	if inner := whole.Get(gjson.Escape(cmp.Or(kind, "function"))); inner.IsObject() {
		source = inner
	}
	switch {
	case tool.Hosted:
		r.Losses.Add(run.LostTool, "the tool %s, which the provider runs", tool.Name)
		return nil
	case !source.Get("name").Exists() || !slices.Contains([]string{"", "function", "custom"}, kind):
		r.Losses.Add(run.LostTool, "the tool %s, which the provider defines", tool.Name)
		return nil
	}
	name, schema := r.alias(tool.Name), `{"type":"object","properties":{}}`
	original := wire.Call{Name: tool.Name}
	if kind == "custom" && customTypes[r.from.Name()] != "" {
		original.Type, schema = customTypes[r.from.Name()], `{"type":"object","properties":{"input":{"type":"string"}},"required":["input"]}`
		r.Losses.Add(run.Altered, "the free-text tool %s goes as a function with one string", tool.Name)
	} else if kind == "" && r.from.Name() == run.ChatCompletions && source.Raw == whole.Raw {
		original.Type = "function_call"
	}
	r.tools[name] = original
	definition := object{"name": name}
	if source.Raw != whole.Raw && whole.Get("cache_control").Exists() {
		r.Losses.Add(run.LostCache, cacheMarkers)
	}
	source.ForEach(func(key, value gjson.Result) bool {
		switch field := key.Str; {
		case isEmpty(value), value.Type == gjson.False, field == "name", field == "type":
		case field == "description", field == "strict" && isOpenAI(r.from) && isOpenAI(r.to):
			definition[field] = value.Value()
		case slices.Contains(schemaFields, field) && value.IsObject():
			schema = r.schema(value.Raw)
		case field == "cache_control":
			r.Losses.Add(run.LostCache, cacheMarkers)
		default:
			r.Losses.Add(run.LostParameter, "the field %s of a tool", field)
		}
		return true
	})
	if !gjson.Get(schema, "type").Exists() {
		schema = rawjson.Set(schema, "type", "object")
	}
	return wrapDefinition(r.to.Name(), definition, json.RawMessage(schema))
}

func wrapDefinition(to run.Protocol, definition object, schema json.RawMessage) object {
	switch to {
	case run.Anthropic:
		definition["input_schema"] = schema
	case run.Gemini:
		definition["parametersJsonSchema"] = schema
	case run.Responses:
		// There, a tool that does not say is strict.
		definition["type"], definition["parameters"], definition["strict"] = "function", schema, definition["strict"] == true
	default:
		definition["parameters"] = schema
		return object{"type": "function", "function": definition}
	}
	return definition
}

// schema returns a schema of the program as JSON Schema.
func (r *Request) schema(raw string) string {
	if r.from.Name() != run.Gemini {
		return raw
	}
	return geminiType.ReplaceAllStringFunc(raw, strings.ToLower)
}

func isOpenAI(p wire.Protocol) bool {
	return p.Name() == run.ChatCompletions || p.Name() == run.Responses
}
