package gemini

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// chunk is one GenerateContentResponse: an event, or a whole reply.
type chunk struct {
	root gjson.Result
	// first is the candidate that Retake follows, and parts are its parts.
	first gjson.Result
	parts []string
	// finished says of each candidate, by index, whether it ends here.
	finished     map[int64]bool
	hasOtherCall bool
	blockReason  string
	failure      string
}

func parseChunk(root gjson.Result) chunk {
	c := chunk{
		root:        root,
		finished:    map[int64]bool{},
		blockReason: get(get(root, "promptFeedback"), "blockReason").Str,
	}
	if failure := root.Get("error"); failure.Type != gjson.Null {
		c.failure = cmp.Or(failure.Get("message").Str, failure.String(), "the provider sent an error")
	}
	for position, candidate := range root.Get("candidates").Array() {
		index := int64(position)
		if given := candidate.Get("index"); given.Exists() {
			index = given.Int()
		}
		c.finished[index] = c.finished[index] || finishReason(candidate) != ""
		parts := partsOf(candidate.Get("content").Raw)
		if index == 0 && !c.first.Exists() {
			c.first, c.parts = candidate, parts
		} else if slices.ContainsFunc(parts, isCall) {
			c.hasOtherCall = true
		}
	}
	return c
}

func finishReason(candidate gjson.Result) string {
	if reason := get(candidate, "finishReason").Str; reason != "FINISH_REASON_UNSPECIFIED" {
		return reason
	}
	return ""
}

// readEvent returns an empty chunk for a comment. It also reads JSON that comes
// without "data:", as Google's errors do; its Python SDK takes any chunk so.
func readEvent(event wire.Event) (c chunk, readable bool) {
	var stray []string
	for line := range strings.FieldsFuncSeq(strings.TrimPrefix(event.Raw, "\ufeff"), isLineEnd) {
		if field, _, _ := strings.Cut(line, ":"); !slices.Contains([]string{"", "data", "event", "id", "retry"}, field) {
			stray = append(stray, line)
		}
	}
	data := strings.TrimSpace(event.Data + strings.Join(stray, "\n"))
	if !rawjson.IsObject(data) {
		return chunk{}, data == ""
	}
	return parseChunk(gjson.Parse(rawjson.Compact(data))), true
}

func isLineEnd(r rune) bool { return r == '\n' || r == '\r' }
