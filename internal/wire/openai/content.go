package openai

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// Layout is an item, with the place of each part's text or arguments in its JSON.
type Layout struct {
	wire.Item
	paths []string
}

// Add appends a part whose text or arguments stand at path.
func (l *Layout) Add(part wire.Part, path string) {
	l.Parts = append(l.Parts, part)
	l.paths = append(l.paths, path)
}

// AddText appends a text part, unless the text is empty.
func (l *Layout) AddText(raw, text, path string) {
	if text != "" {
		l.Add(wire.Part{Kind: wire.TextPart, Raw: raw, Text: text}, path)
	}
}

// AddContent appends the parts of a message's content: a string or a list of blocks.
func (l *Layout) AddContent(content gjson.Result) {
	l.AddText(l.Raw, content.Str, "content")
	for i, raw := range rawjson.Elements(content) {
		block, path := gjson.Parse(raw), "content."+strconv.Itoa(i)
		switch kind := block.Get("type").Str; kind {
		case "":
			l.AddText(raw, block.Str, path)
		case "text", "input_text", "output_text":
			l.AddText(raw, block.Get("text").Str, path+".text")
		case "refusal":
			l.AddText(raw, block.Get("refusal").Str, path+".refusal")
		case "thinking":
			thinking := block.Get("thinking")
			l.Add(wire.Part{Kind: wire.ReasoningPart, Raw: raw, Text: thinking.Str + Texts(thinking, "")}, "")
		case "image_url", "input_image", "input_audio", "video_url", "file", "input_file":
			l.Add(wire.Part{Kind: wire.MediaPart, Raw: raw, Text: cmp.Or(mediaType(block), kind)}, "")
		default:
			l.Add(wire.Part{Kind: wire.OtherPart, Raw: raw, Text: kind}, "")
		}
	}
}

// Replace returns the item's JSON with a new text or new arguments in a part of
// the given kind. Arguments that were JSON rather than a string stay JSON.
func (l *Layout) Replace(part int, kind wire.PartKind, value string) string {
	if part < 0 || part >= len(l.Parts) || l.Parts[part].Kind != kind {
		return l.Raw
	}
	if gjson.Get(l.Raw, l.paths[part]).Type == gjson.JSON && gjson.Valid(value) {
		return rawjson.SetRaw(l.Raw, l.paths[part], value)
	}
	return rawjson.Set(l.Raw, l.paths[part], value)
}

func mediaType(block gjson.Result) string {
	for _, path := range []string{"image_url.url", "image_url", "file.file_data", "file_data"} {
		if data, found := strings.CutPrefix(block.Get(path).Str, "data:"); found {
			if end := strings.IndexAny(data, ";,"); end >= 0 {
				return data[:end]
			}
		}
	}
	return ""
}

// Texts joins the text or the summary of each block that has one.
func Texts(blocks gjson.Result, separator string) string {
	var texts []string
	for _, raw := range rawjson.Elements(blocks) {
		if text := cmp.Or(gjson.Get(raw, "text").Str, gjson.Get(raw, "summary").Str); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, separator)
}

// Args reads arguments, which some servers send as JSON and not as a string.
func Args(value gjson.Result) string {
	if value.Type == gjson.JSON {
		return value.Raw
	}
	return value.String()
}

// ReadResult reads what a tool answered: a string, a list of blocks or other JSON.
func ReadResult(value gjson.Result, protocol run.Protocol) run.Result {
	if value.Type != gjson.JSON {
		return run.Result{Text: value.String()}
	}
	return run.Result{Text: Texts(value, "\n"), Content: value.Raw, Protocol: protocol}
}

// ResultJSON is the reverse of ReadResult.
func ResultJSON(result run.Result, protocol run.Protocol) string {
	if result.Protocol == protocol && gjson.Valid(result.Content) {
		return result.Content
	}
	return rawjson.Quote(result.Text)
}

// WithoutResults returns the items that hold no result.
func WithoutResults(items []wire.Item) []wire.Item {
	return slices.DeleteFunc(slices.Clone(items), func(item wire.Item) bool {
		return len(item.Parts) > 0 && item.Parts[0].Kind == wire.ResultPart
	})
}
