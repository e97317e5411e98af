//go:build unix

package e2e

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestAReplyIsStoredBeforeItsFinishReasonIsSeen(t *testing.T) {
	const (
		said = `data: {"id":"c","choices":[{"index":0,"delta":{"content":"all of it"},"finish_reason":"stop"}]}` + "\n\n"
		rest = `data: {"id":"c","choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}` + "\n\ndata: [DONE]\n\n"
	)
	s, goOn := parallelSession(t), make(chan struct{})
	s.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, said)
		_ = http.NewResponseController(w).Flush()
		select {
		case <-goOn:
			_, _ = io.WriteString(w, rest)
		case <-r.Context().Done():
		}
	}))
	response, err := http.Post(s.serve().exports["OPENAI_BASE_URL"]+"/chat/completions", "application/json",
		strings.NewReader(`{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	stream := bufio.NewReader(response.Body)
	stored := func() []string {
		return []string{s.Retake(0, "inspect", "last", "--checkpoint", "0", "--raw", "reply").Stdout}
	}
	_, _ = stream.ReadString('\n')
	s.equal("the reply so far", stored(), said)
	close(goOn)
	_, _ = io.Copy(io.Discard, stream)
	s.equal("the whole reply", stored(), said+rest)
	s.Contains(s.Retake(0, "inspect", "last", "--json").Stdout, `"input": 7`)
}
