package translate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
)

const pdf = "application/pdf"

// media is base64 data of a type, or the address of an image.
type media struct{ kind, data, url string }

var mediaFields = []string{"source", "image_url", "file", "file_data", "filename", "file_id", "input_audio", "inlineData", "inline_data", "fileData"}

var imageTypes = []string{"image/png", "image/jpeg", "image/webp", "image/gif"}

func firstText(value gjson.Result, paths ...string) string {
	for _, path := range paths {
		if text := value.Get(path).Str; text != "" {
			return text
		}
	}
	return ""
}

// readMedia adds a part to the user's turn, and reports whether the provider
// takes it. If not, a note stands in its place.
func (r *Request) readMedia(part wire.Part) bool {
	value := gjson.Parse(part.Raw)
	m := &media{
		kind: firstText(value, "source.media_type", "inlineData.mimeType", "inlineData.mime_type", "inline_data.mime_type", "inline_data.mimeType"),
		data: firstText(value, "source.data", "inlineData.data", "inline_data.data"),
	}
	if value.Get("source.type").Str == "text" {
		r.say(false, block{text: m.data})
		return true
	}
	// Google's SDKs write base64 with the alphabet for URLs.
	m.data = strings.NewReplacer("-", "+", "_", "/").Replace(m.data)
	address := firstText(value, "image_url.url", "image_url", "source.url", "file.file_data", "file_data")
	if head, data, ok := strings.Cut(address, ";base64,"); ok && strings.HasPrefix(head, "data:") {
		m.kind, m.data = strings.TrimPrefix(head, "data:"), data
	} else if strings.HasPrefix(address, "http") && strings.Contains(value.Get("type").Str, "image") {
		m.url = address
	}
	takes := m.url != "" || m.data != "" && (m.kind == pdf || slices.Contains(imageTypes, m.kind))
	if r.to.Name() == run.Gemini {
		takes = m.data != "" && m.kind != "" && m.kind != "image/gif"
	}
	if !takes {
		label := cmp.Or(m.kind, part.Text)
		r.Losses.Add(run.LostMedia, "media that cannot be sent there: %s", label)
		r.say(false, block{text: "[An attachment was left out: " + label + "]"})
		return false
	}
	if detail := value.Get("image_url.detail").Str; detail != "" && detail != "auto" {
		r.Losses.Add(run.LostContent, "the field detail of a message")
	}
	r.say(false, block{media: m})
	return true
}

func (m *media) write(to run.Protocol) object {
	const fileName = "document.pdf"
	address := cmp.Or(m.url, "data:"+m.kind+";base64,"+m.data)
	switch isPDF := m.kind == pdf; {
	case to == run.Gemini:
		return object{"inlineData": object{"mimeType": m.kind, "data": m.data}}
	case to == run.Anthropic && m.url != "":
		return object{"type": "image", "source": object{"type": "url", "url": m.url}}
	case to == run.Anthropic:
		return object{"type": map[bool]string{false: "image", true: "document"}[isPDF], "source": object{"type": "base64", "media_type": m.kind, "data": m.data}}
	case to == run.Responses && isPDF:
		return object{"type": "input_file", "filename": fileName, "file_data": address}
	case to == run.Responses:
		return object{"type": "input_image", "image_url": address}
	case isPDF:
		return object{"type": "file", "file": object{"filename": fileName, "file_data": address}}
	}
	return object{"type": "image_url", "image_url": object{"url": address}}
}
