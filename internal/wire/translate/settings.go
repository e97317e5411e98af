package translate

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// fields holds a request's fields by path. What nothing takes from it is lost.
type fields map[string]gjson.Result

// groups are the objects whose fields are settings of their own.
var groups = []string{"generationConfig", "toolConfig", "toolConfig.functionCallingConfig", "text", "reasoning", "output_config"}

var snakeJoint = regexp.MustCompile(`_[a-z]`)

func readFields(from run.Protocol, body string) fields {
	all := fields{}
	var read func(prefix string, group gjson.Result)
	read = func(prefix string, group gjson.Result) {
		group.ForEach(func(key, value gjson.Result) bool {
			name := key.Str
			if from == run.Gemini {
				name = snakeJoint.ReplaceAllStringFunc(name, func(joint string) string { return strings.ToUpper(joint[1:]) })
			}
			if value.IsObject() && slices.Contains(groups, prefix+name) {
				read(prefix+name+".", value)
			} else if !isEmpty(value) {
				all[prefix+name] = value
			}
			return true
		})
	}
	read("", gjson.Parse(body))
	return all
}

// take removes fields, and returns the first that was there.
func (f fields) take(paths ...string) (value gjson.Result) {
	for _, path := range paths {
		if !value.Exists() {
			value = f[path]
		}
		delete(f, path)
	}
	return value
}

// setting gives the path of one setting in each protocol that has it.
type setting struct{ chat, responses, anthropic, gemini string }

func (s setting) in(protocol run.Protocol) string {
	return map[run.Protocol]string{run.ChatCompletions: s.chat, run.Responses: s.responses, run.Anthropic: s.anthropic, run.Gemini: s.gemini}[protocol]
}

var settings = []setting{
	{"max_completion_tokens", "max_output_tokens", "max_tokens", "generationConfig.maxOutputTokens"},
	{"temperature", "temperature", "temperature", "generationConfig.temperature"},
	{"top_p", "top_p", "top_p", "generationConfig.topP"},
	{"", "", "top_k", "generationConfig.topK"},
	{"stop", "", "stop_sequences", "generationConfig.stopSequences"},
	{"seed", "", "", "generationConfig.seed"},
	{"presence_penalty", "", "", "generationConfig.presencePenalty"},
	{"frequency_penalty", "", "", "generationConfig.frequencyPenalty"},
	{"reasoning_effort", "reasoning.effort", "", ""},
	{"", "", "thinking", ""},
	{"", "", "", "generationConfig.thinkingConfig"},
}

// envelope lists the fields that are translated elsewhere, or only say how a request travels.
var envelope = []string{
	"model", "messages", "input", "contents", "system", "instructions", "systemInstruction", "tools", "functions", "mcp_servers",
	"stream", "stream_options", "anthropic_version",
}

func (r *Request) withSettings(body string, f fields, hasTools bool) string {
	from, to := r.from.Name(), r.to.Name()
	if f.take(envelope...); f["store"].Type == gjson.False {
		f.take("store")
	}
	if limit := f["max_tokens"]; from == run.ChatCompletions && limit.Exists() {
		if f.take("max_tokens"); to == from {
			body = rawjson.SetRaw(body, "max_tokens", limit.Raw)
		} else {
			f["max_completion_tokens"] = limit
		}
	}
	for _, s := range settings {
		value, path := f[s.in(from)], s.in(to)
		if !value.Exists() || path == "" || to == run.Anthropic && from != to && claudeRefuses(body, path, value) {
			continue
		}
		// Claude wants its own thinking before the last call, which the history lacks.
		if path == "thinking" && value.Get("type").Str == "enabled" {
			continue
		}
		if f.take(s.in(from)); s.chat == "stop" && !value.IsArray() {
			value.Raw = "[" + value.Raw + "]"
		}
		body = rawjson.SetRaw(body, path, value.Raw)
	}
	if hasTools {
		body = r.withChoice(body, f)
	}
	body = r.withFormat(body, f)
	for _, path := range slices.Sorted(maps.Keys(f)) {
		switch {
		case path == "cachedContent":
			r.Losses.Add(run.LostContent, "the history that cachedContent names")
		case strings.Contains(path, "cache"):
			r.Losses.Add(run.LostCache, "the parameter %s", path)
		default:
			r.Losses.Add(run.LostParameter, "the parameter %s", path)
		}
	}
	return body
}

func claudeRefuses(body, path string, value gjson.Result) bool {
	return path == "temperature" && value.Num > 1 || path == "top_p" && gjson.Get(body, "temperature").Exists()
}
