package gemini

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// parseResult reads a functionResponse. Content is all of it but the id and the
// name, since media travels beside the response.
func parseResult(functionResponse gjson.Result) run.Result {
	response := functionResponse.Get("response")
	result := run.Result{Text: response.Raw}
	if fields := response.Map(); len(fields) == 1 {
		for _, value := range fields {
			if value.Type == gjson.String {
				result.Text = value.Str
			}
		}
	}
	failure := response.Get("error")
	result.IsError = failure.Str != "" || failure.IsObject() || failure.Type == gjson.True
	content := rawjson.Without(functionResponse.Raw, "id", "name")
	if run.Canonical(content) != run.Canonical(contentOf(result)) {
		result.Content, result.Protocol = content, run.Gemini
	}
	return result
}

// contentOf returns a functionResponse that lacks only its id and name.
func contentOf(result run.Result) string {
	switch {
	case result.Protocol == run.Gemini && result.Content != "":
		return result.Content
	case result.IsError:
		return `{"response":{"error":` + rawjson.Quote(result.Text) + `}}`
	case rawjson.IsObject(result.Text):
		return `{"response":` + result.Text + `}`
	}
	return `{"response":{"output":` + rawjson.Quote(result.Text) + `}}`
}

// WithAnswers implements wire.Protocol. The answers share a content with other
// parts only where the program had put its own results among them.
func (Protocol) WithAnswers(following []wire.Item, answers []wire.Answer) []wire.Item {
	if len(answers) > 0 && (len(following) == 0 || !slices.ContainsFunc(partsOf(following[0].Raw), isResult)) {
		following = append([]wire.Item{parseItem(`{"role":"user"}`)}, following...)
	}
	var items []wire.Item
	for i, item := range following {
		var parts []string
		if i == 0 {
			for _, answer := range answers {
				parts = append(parts, resultPart(answer))
			}
		}
		own := partsOf(item.Raw)
		if len(parts) == 0 && !slices.ContainsFunc(own, isResult) {
			items = append(items, item)
			continue
		}
		if parts = append(parts, slices.DeleteFunc(own, isResult)...); len(parts) > 0 {
			items = append(items, withParts(item, parts))
		}
	}
	return items
}

// resultPart gives a result an id only if its call has one: programs make up their own.
func resultPart(answer wire.Answer) string {
	part := answer.Raw
	if part == "" {
		part = `{"functionResponse":` + rawjson.Set(contentOf(answer.Result), "name", answer.Call.Name) + `}`
	}
	id := spelling(part, "functionResponse") + ".id"
	if answer.Call.ID == "" {
		return rawjson.Delete(part, id)
	}
	return rawjson.Set(part, id, answer.Call.ID)
}
