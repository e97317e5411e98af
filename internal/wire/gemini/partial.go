package gemini

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// argument is a JSON value that Vertex streams leaf by leaf, as partialArgs.
type argument struct {
	keys     []string
	fields   map[string]*argument
	elements []*argument
	// text is a string so far, still escaped. Any other leaf is in literal.
	text    strings.Builder
	isText  bool
	literal string
}

// pathStep matches one step of a JSONPath: .key, [0], ['key'] or ["key"].
var pathStep = regexp.MustCompile(`\.([^.\[]+)|\[(\d+)\]|\['((?:[^'\\]|\\.)*)'\]|\["((?:[^"\\]|\\.)*)"\]`)

func (a *argument) add(partial gjson.Result) {
	leaf := a
	for _, step := range pathStep.FindAllStringSubmatch(get(partial, "jsonPath").Str, run.MaxNesting/2) {
		if index, err := strconv.Atoi(step[2]); err == nil {
			leaf = leaf.element(index)
		} else {
			quoted := strings.ReplaceAll(strings.ReplaceAll(step[3], `\'`, `'`), `"`, `\"`) + step[4]
			leaf = leaf.field(step[1] + gjson.Parse(`"`+quoted+`"`).Str)
		}
	}
	if text := get(partial, "stringValue"); text.Type == gjson.String {
		leaf.isText = true
		leaf.text.WriteString(text.Raw[1 : len(text.Raw)-1])
		return
	}
	leaf.literal = cmp.Or(get(partial, "numberValue").Raw, get(partial, "boolValue").Raw, leaf.literal)
}

func (a *argument) field(key string) *argument {
	if a.fields == nil {
		a.fields = map[string]*argument{}
	}
	if a.fields[key] == nil {
		a.keys, a.fields[key] = append(a.keys, key), &argument{}
	}
	return a.fields[key]
}

// element never leaves a gap, so a huge index costs nothing.
func (a *argument) element(index int) *argument {
	if index >= len(a.elements) {
		index, a.elements = len(a.elements), append(a.elements, &argument{})
	}
	return a.elements[index]
}

func (a *argument) raw() string {
	switch {
	case a.fields != nil:
		var object rawjson.Object
		for _, key := range a.keys {
			object.Set(key, a.fields[key].raw())
		}
		return object.String()
	case a.elements != nil:
		raws := make([]string, len(a.elements))
		for i, element := range a.elements {
			raws[i] = element.raw()
		}
		return rawjson.Array(raws)
	case a.isText:
		return `"` + a.text.String() + `"`
	}
	return cmp.Or(a.literal, "null")
}

// growingCall is a call that arrives in several parts.
type growingCall struct {
	part, call, args rawjson.Object
	streamed         argument
}

func (c *growingCall) add(part string, call gjson.Result) {
	c.part.Update(gjson.Parse(rawjson.Without(part, "function_call")))
	c.args.Update(call.Get("args"))
	call.ForEach(func(key, value gjson.Result) bool {
		switch snakeCase(key.Str) {
		case "partial_args":
			for _, partial := range value.Array() {
				c.streamed.add(partial)
			}
		case "will_continue":
		default:
			if value.String() != "" {
				c.call.Set(key.Str, value.Raw)
			}
		}
		return true
	})
}

func (c *growingCall) raw() string {
	c.args.Update(gjson.Parse(c.streamed.raw()))
	c.call.Set("args", c.args.String())
	c.part.Set("functionCall", c.call.String())
	return c.part.String()
}
