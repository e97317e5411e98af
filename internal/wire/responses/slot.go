package responses

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// slot is one output item while it streams.
type slot struct {
	// raw is the item as its latest whole copy had it.
	raw  string
	kind string
	// streamed is the text, summary or arguments that came as deltas.
	streamed        strings.Builder
	call, maybeCall bool
	// whole is set when a call's arguments have ended, which is before done.
	whole, done bool
}

func (s *slot) set(item gjson.Result) {
	s.raw, s.kind = item.Raw, typeOf(item)
	s.call, s.maybeCall = isCall(item), mayBeCall(item)
}

func (s *slot) finish(item gjson.Result) {
	s.set(item)
	s.whole, s.done = true, true
}

// canBe reports whether item may be a newer copy of the slot's, and not the
// next item of a server that reuses an index.
func (s *slot) canBe(item gjson.Result) bool {
	if !s.done {
		return s.kind == typeOf(item)
	}
	id := item.Get("call_id").Str
	return s.raw == item.Raw || id != "" && identity(gjson.Parse(s.raw)) == identity(item)
}

// item returns the item, with what was streamed where its own copy lacks that.
func (s *slot) item() string {
	text := s.streamed.String()
	switch {
	case text == "":
	case s.kind == functionCall || s.kind == customCall:
		if field := callKinds[s.kind].args; !s.done || gjson.Get(s.raw, field).String() == "" {
			return rawjson.Set(s.raw, field, text)
		}
	case s.kind == messageItem && !hasText(s.raw):
		return rawjson.SetRaw(s.raw, "content", "["+outputText(text)+"]")
	case s.kind == reasoningItem && !s.done:
		return rawjson.SetRaw(s.raw, "summary", `[{"type":"summary_text","text":`+rawjson.Quote(text)+`}]`)
	}
	return s.raw
}

// identity pairs a streamed item with its copy in the final output. Item ids
// cannot do that: Copilot changes them from event to event.
func identity(item gjson.Result) string {
	return typeOf(item) + " " + item.Get("call_id").String()
}
