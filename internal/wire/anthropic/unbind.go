package anthropic

import (
	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// UnbindBeta is the anthropic-beta header value that a body changed by Unbind needs.
const UnbindBeta = "thinking-binding-controls-2026-08-01"

// Unbind asks the provider to drop thinking blocks whose signature no longer
// fits what comes before them, where it would answer 400. Some endpoints reject
// the setting, so a request that cannot need it is left alone.
func Unbind(body string) (newBody string, changed bool) {
	const setting, drop = "thinking.block_binding.prefix_mismatch_behavior", "drop_block"
	mode := gjson.Get(body, "thinking.type").Str
	if mode == "" || mode == "disabled" || gjson.Get(body, setting).Str == drop || !holdsSignedThinking(body) {
		return body, false
	}
	return rawjson.Set(body, setting, drop), true
}

func holdsSignedThinking(body string) bool {
	for _, message := range gjson.Get(body, "messages").Array() {
		for _, block := range message.Get("content").Array() {
			kind := block.Get("type").Str
			if kind == "redacted_thinking" || kind == "thinking" && block.Get("signature").Str != "" {
				return true
			}
		}
	}
	return false
}
