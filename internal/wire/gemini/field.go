package gemini

import (
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// The API takes every field in camelCase or in snake_case, and one object in
// place of a list. These helpers hide both.

func snakeCase(name string) string {
	var snake strings.Builder
	for _, r := range name {
		if unicode.IsUpper(r) {
			snake.WriteByte('_')
		}
		snake.WriteRune(unicode.ToLower(r))
	}
	return snake.String()
}

// get returns a field of object under either spelling.
func get(object gjson.Result, name string) gjson.Result {
	if value := object.Get(name); value.Type != gjson.Null {
		return value
	}
	return object.Get(snakeCase(name))
}

// spelling returns the name that object uses for a field.
func spelling(object, name string) string {
	if snake := snakeCase(name); gjson.Get(object, name).Type == gjson.Null && gjson.Get(object, snake).Exists() {
		return snake
	}
	return name
}

func list(value gjson.Result) []string {
	if value.IsObject() {
		return []string{value.Raw}
	}
	return rawjson.Elements(value)
}
