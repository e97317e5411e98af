package config

import (
	"encoding/json"
	"reflect"
)

// Schema returns a JSON Schema of a config file, for editors. It holds the
// canonical spelling only: Load also takes other cases, and ${VAR} for any value.
func Schema() []byte {
	schema := root().schema()
	schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	schema["title"] = "Retake configuration"
	// Other programs' sections may share the file.
	delete(schema, "additionalProperties")
	text, err := json.MarshalIndent(schema, "", "  ")
	if err != nil {
		panic(err)
	}
	return append(text, '\n')
}

func (k *key) schema() map[string]any {
	var schema map[string]any
	switch k.kind() {
	case reflect.Struct:
		properties := map[string]any{}
		schema = map[string]any{"type": "object", "properties": properties, "additionalProperties": false}
		var required []string
		for _, field := range k.fields {
			properties[field.name] = field.schema()
			if field.isRequired() {
				required = append(required, field.name)
				schema["required"] = required
			}
		}
	case reflect.Map:
		schema = map[string]any{"type": "object", "additionalProperties": k.entry.schema()}
	case reflect.Slice:
		schema = map[string]any{"type": "array", "items": map[string]any{"type": "string"}}
		if k.item != nil {
			schema["items"] = k.item.schema()
		}
	case reflect.Bool:
		schema = map[string]any{"type": "boolean"}
	case reflect.Int:
		low, high := k.bounds()
		schema = map[string]any{"type": "integer", "minimum": low, "maximum": high}
	case reflect.Float64:
		low, high := k.bounds()
		schema = map[string]any{"type": "number", "minimum": low, "maximum": high}
	default:
		schema = map[string]any{"type": "string"}
	}
	if doc := k.tag.Get("doc"); doc != "" {
		schema["description"] = doc
	}
	if k.enum != nil {
		schema["enum"] = k.enum
	}
	if _, ok := k.tag.Lookup("default"); ok {
		schema["default"] = k.initial().Interface()
	}
	return schema
}
