package chat

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire"
)

// pattern is a chunk that only added to the text or to a call's arguments, with
// a gap where that addition stood. Most chunks of a stream are the previous one
// with another word in the gap, and need no parsing.
type pattern struct {
	before, after string
	// afterPadding is what follows OpenAI's random padding, if the chunk has any.
	afterPadding string
	// add takes what fills the gap: a JSON string that is not empty. It reports
	// false, and changes nothing, if that needs a closer look.
	add func(quoted string) bool
	// textDelta is the chunk's delta if the gap is in the text, and empty if it is in arguments.
	textDelta string
}

const paddingKey = `"obfuscation":`

// newPattern returns the pattern of a chunk with a gap at value, which gjson found in it.
func newPattern(chunk string, value gjson.Result, add func(string) bool) pattern {
	p := pattern{before: chunk[:value.Index], after: chunk[value.Index+len(value.Raw):], add: add}
	if at := strings.LastIndex(p.after, ","+paddingKey); at >= 0 {
		at += len("," + paddingKey)
		if padding, rest := cutString(p.after[at:]); padding != "" && rest == "}" {
			p.after, p.afterPadding = p.after[:at], rest
		}
	}
	return p
}

// take adds an event that fits the pattern, and returns what fills its gap. For any other it returns "".
func (p *pattern) take(event wire.Event) string {
	rest, fits := strings.CutPrefix(event.Data, p.before)
	if !fits || p.add == nil || event.Name != "" {
		return ""
	}
	quoted, rest := cutString(rest)
	if rest, fits = strings.CutPrefix(rest, p.after); !fits || len(quoted) <= len(`""`) {
		return ""
	}
	if p.afterPadding != "" {
		var padding string
		if padding, rest = cutString(rest); padding == "" {
			return ""
		}
	}
	if rest != p.afterPadding || !p.add(quoted) {
		return ""
	}
	return quoted
}

// cutString cuts a valid JSON string off the start of text, or nothing.
func cutString(text string) (quoted, rest string) {
	for at := 1; at < len(text) && text[0] == '"'; at++ {
		if text[at] == '\\' {
			at++
		} else if text[at] == '"' {
			if gjson.Valid(text[:at+1]) {
				return text[:at+1], text[at+1:]
			}
			break
		}
	}
	return "", text
}

// learn returns the pattern of a chunk that was just added, if adding its like
// again would change nothing but the text or the arguments.
func (a *assembler) learn(chunk string, choices []gjson.Result) pattern {
	if len(choices) != 1 || choices[0].Get("index").Int() != 0 || !a.identified {
		return pattern{}
	}
	delta := choices[0].Get("delta")
	if text := delta.Get("content"); text.Str != "" && onlyAdds(delta, "content") {
		entry := a.content.entries[len(a.content.entries)-1].fields["text"]
		p := newPattern(chunk, text, func(quoted string) bool {
			entry.text = append(entry.text, quoted[1:len(quoted)-1])
			return true
		})
		p.textDelta = delta.Raw
		return p
	}
	fragments := delta.Get("tool_calls").Array()
	if len(fragments) != 1 || hasStrayCalls(delta) || !onlyAdds(delta, "tool_calls") || !hasOnly(fragments[0], "index", "function") {
		return pattern{}
	}
	function := fragments[0].Get("function")
	args, call := function.Get("arguments"), a.calls.latest(fragments[0], "")
	if args.Type != gjson.String || !hasOnly(function, "arguments") || call == nil {
		return pattern{}
	}
	return newPattern(chunk, args, func(quoted string) bool {
		if call.isWhole() {
			return false
		}
		call.args.add(gjson.Parse(quoted).Str)
		return true
	})
}

// onlyAdds reports whether a delta has nothing to merge besides key.
func onlyAdds(delta gjson.Result, key string) bool {
	only := delta.IsObject()
	delta.ForEach(func(name, value gjson.Result) bool {
		only = only && (name.Str == key || name.Str == "role" || value.Type == gjson.Null)
		return only
	})
	return only
}

func hasOnly(object gjson.Result, keys ...string) bool {
	only := object.IsObject()
	object.ForEach(func(name, _ gjson.Result) bool {
		only = only && slices.Contains(keys, name.Str)
		return only
	})
	return only
}
