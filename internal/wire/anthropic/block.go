package anthropic

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// growingBlock is a content block whose deltas are still arriving.
type growingBlock struct {
	start           string
	isCall, stopped bool
	input           strings.Builder
	citations       []string
	// texts holds, by field, JSON string contents. They stay escaped, so that a
	// surrogate pair survives being split across deltas.
	texts      map[string]*strings.Builder
	textFields []string
}

func (b *growingBlock) add(delta gjson.Result) {
	delta.ForEach(func(key, value gjson.Result) bool {
		switch {
		case key.Str == "type":
		case key.Str == "partial_json":
			b.input.WriteString(value.Str)
		case key.Str == "citation":
			b.citations = append(b.citations, value.Raw)
		case value.Type == gjson.String:
			b.text(key.Str).WriteString(unquoted(value))
		}
		return true
	})
}

// text returns the field that a delta of the same name extends: text, thinking,
// signature, a compaction's content, or one that the API adds later.
func (b *growingBlock) text(field string) *strings.Builder {
	if b.texts == nil {
		b.texts = map[string]*strings.Builder{}
	}
	if b.texts[field] == nil {
		b.texts[field], b.textFields = &strings.Builder{}, append(b.textFields, field)
	}
	return b.texts[field]
}

func unquoted(value gjson.Result) string {
	if value.Type != gjson.String {
		return ""
	}
	return value.Raw[1 : len(value.Raw)-1]
}

func (b *growingBlock) raw() string {
	start := gjson.Parse(b.start)
	began := start.Map()
	var block rawjson.Object
	block.Update(start)
	for _, field := range b.textFields {
		block.Set(field, `"`+unquoted(began[field])+b.texts[field].String()+`"`)
	}
	if len(b.citations) > 0 {
		block.Set("citations", rawjson.Array(append(rawjson.Elements(began["citations"]), b.citations...)))
	}
	// A call with broken arguments is still a call: some clients repair and run it.
	if b.input.Len() > 0 {
		block.Set("input", inputOf(b.input.String()))
	}
	return block.String()
}
