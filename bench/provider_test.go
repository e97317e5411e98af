package bench

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
)

// provider streams a transcript's replies in order, and counts the bytes of
// the bodies that pass.
type provider struct {
	mu        sync.Mutex
	replies   []gjson.Result
	wireBytes int64
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	received, err := io.Copy(io.Discard, r.Body)
	if err != nil || len(p.replies) == 0 {
		http.Error(w, "the request is cut off, or the transcript is over", http.StatusBadRequest)
		return
	}
	p.wireBytes += received
	w.Header().Set("Content-Type", "text/event-stream")
	for _, data := range chunks(p.replies[0], received) {
		sent, _ := fmt.Fprintf(w, "data: %s\n\n", data)
		p.wireBytes += int64(sent)
		_ = http.NewResponseController(w).Flush()
	}
	p.replies = p.replies[1:]
}

var (
	textWord = regexp.MustCompile(`\s*\S+|\s+`)
	jsonWord = regexp.MustCompile(`\W*\w+|\W+`)
)

// chunks spells a reply as OpenAI does: one event for each word of its text and
// of its calls' arguments, under a random id that cannot be compressed away.
func chunks(reply gjson.Result, requestBytes int64) []string {
	const bytesPerToken = 4
	var all []string
	header := fmt.Sprintf(`"id":"chatcmpl-%s","object":"chat.completion.chunk","created":%d,"model":%q`, rand.Text(), time.Now().Unix(), model)
	add := func(finish, format string, args ...any) {
		all = append(all, fmt.Sprintf(`{%s,"choices":[{"index":0,"delta":%s,"finish_reason":%s}]}`, header, fmt.Sprintf(format, args...), finish))
	}
	add("null", `{"role":"assistant"}`)
	for _, word := range textWord.FindAllString(reply.Get("content").Str, -1) {
		add("null", `{"content":%s}`, run.JSON(word))
	}
	finish := `"stop"`
	for i, call := range reply.Get("tool_calls").Array() {
		finish = `"tool_calls"`
		add("null", `{"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]}`,
			i, call.Get("id").Raw, call.Get("function.name").Raw)
		for _, word := range jsonWord.FindAllString(call.Get("function.arguments").Str, -1) {
			add("null", `{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, i, run.JSON(word))
		}
	}
	add(finish, "{}")
	usage := fmt.Sprintf(`{%s,"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`, header, requestBytes/bytesPerToken, len(all))
	return append(all, usage, "[DONE]")
}
