package chat

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// mergeDepth is as deep as any streamed text lies. Deeper values are kept whole.
const mergeDepth = 3

// streamedFields arrive in pieces. Any other string is repeated, if anything.
var streamedFields = []string{
	"content", "refusal", "reasoning", "reasoning_content", "reasoning_text",
	"text", "summary", "transcript", "data",
}

// merged is a JSON value that grows by deltas: objects gain fields, lists gain
// elements, streamed text gains text, and any other value is replaced.
type merged struct {
	raw      string
	keys     []string
	fields   map[string]*merged
	elements []string
	// text is still escaped, since a delta can end inside a surrogate pair.
	text []string
}

// addFields merges the fields of object, but for those named in skip.
func (m *merged) addFields(object gjson.Result, skip ...string) {
	m.addObject(object, mergeDepth, skip)
}

func (m *merged) addObject(object gjson.Result, depth int, skip []string) {
	if !object.IsObject() {
		return
	}
	if m.fields == nil {
		m.fields = map[string]*merged{}
	}
	object.ForEach(func(key, value gjson.Result) bool {
		if slices.Contains(skip, key.Str) {
			return true
		}
		if m.fields[key.Str] == nil {
			m.fields[key.Str] = &merged{raw: value.Raw}
			m.keys = append(m.keys, key.Str)
		}
		m.fields[key.Str].add(key.Str, value, depth-1)
		return true
	})
}

func (m *merged) add(key string, value gjson.Result, depth int) {
	switch {
	case value.IsObject() && depth > 0:
		m.addObject(value, depth, nil)
	case value.IsArray():
		m.elements = append(m.elements, rawjson.Elements(value)...)
	case value.Type == gjson.String && slices.Contains(streamedFields, key):
		m.text = append(m.text, value.Raw[1:len(value.Raw)-1])
	case value.Type != gjson.Null && value.Raw != `""`:
		m.raw = value.Raw
	}
}

func (m *merged) json() string {
	switch {
	case m.text != nil:
		return `"` + strings.Join(m.text, "") + `"`
	case m.elements != nil:
		return rawjson.Array(m.elements)
	case m.fields == nil && m.raw != "":
		return m.raw
	}
	fields := make([]string, len(m.keys))
	for i, key := range m.keys {
		fields[i] = rawjson.Quote(key) + ":" + m.fields[key].json()
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// blocks is a list whose entries arrive in fragments: reasoning_details, or
// content where a server streams it as blocks.
type blocks struct {
	entries []*merged
	// open identifies the last entry while more of it can follow.
	open string
}

func (b *blocks) add(fragment gjson.Result) {
	if !fragment.IsObject() {
		return
	}
	kind := fragment.Get("type").Str
	identity := kind + " " + fragment.Get("index").Raw
	if identity != b.open {
		b.entries = append(b.entries, &merged{})
	}
	b.entries[len(b.entries)-1].addFields(fragment)
	// Encrypted entries arrive whole, and a signature ends the text that it signs.
	b.open = ""
	if slices.Contains([]string{"reasoning.text", "reasoning.summary", "text", "thinking"}, kind) && fragment.Get("signature").Str == "" {
		b.open = identity
	}
}

func (b *blocks) json() string {
	raws := make([]string, len(b.entries))
	for i, entry := range b.entries {
		raws[i] = entry.json()
	}
	return rawjson.Array(raws)
}
