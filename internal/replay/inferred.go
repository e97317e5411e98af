package replay

import (
	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// withInferredTools offers, in a Chat Completions request, the tools that a
// transcript calls. Without definitions a model could call none of them.
func withInferredTools(body string, steps []run.Step) string {
	var tools []any
	for _, name := range run.ToolNames(steps) {
		parameters := &schema{Type: "object"}
		for _, step := range steps {
			if step.Call != nil && step.Call.Name == name && !run.TooDeep(step.Call.Args) {
				parameters.learn(gjson.Parse(step.Call.Args))
			}
		}
		tools = append(tools, map[string]any{"type": "function", "function": map[string]any{"name": name, "parameters": parameters}})
	}
	return rawjson.SetRaw(body, "tools", run.JSON(tools))
}

// schema is a JSON Schema that fits the values it has seen.
type schema struct {
	Type       string             `json:"type,omitempty"`
	Properties map[string]*schema `json:"properties,omitempty"`
	Items      *schema            `json:"items,omitempty"`
}

func (s *schema) learn(value gjson.Result) {
	switch {
	case value.IsObject():
		s.Type = "object"
		for key, field := range value.Map() {
			if s.Properties == nil {
				s.Properties = map[string]*schema{}
			}
			if s.Properties[key] == nil {
				s.Properties[key] = &schema{}
			}
			s.Properties[key].learn(field)
		}
	case value.IsArray():
		if s.Type = "array"; s.Items == nil {
			s.Items = &schema{}
		}
		for _, item := range value.Array() {
			s.Items.learn(item)
		}
	case s.Type == "":
		s.Type = map[gjson.Type]string{gjson.String: "string", gjson.Number: "number", gjson.True: "boolean", gjson.False: "boolean"}[value.Type]
	}
}
