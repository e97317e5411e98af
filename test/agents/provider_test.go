//go:build agents

package agents

import (
	"fmt"
	"testing"

	"github.com/retake-dev/retake/internal/run"
)

// goOnIn forks the agent to a provider of another protocol. Some calls are
// reused, and two run.
func (c configured) goOnIn(t *testing.T, protocol run.Protocol) {
	w, a := c.world(t), agent{tool: c.shell}
	recorded := a.script(executedLines)
	w.Model(recorded.model(w))
	w.Retake(0, append([]string{"record", "--"}, c.command(linesPrompt)...)...)
	expectLines(w, recorded.lines()...)
	id := w.Last()

	w.Config(fmt.Sprintf(`{"Providers": {"other": {"Protocol": %q, "EndPoint": "%s/other"}}}`, protocol, w.Upstream.URL))
	executed := [2]string{"line-16", "line-19"}
	forked := a.script(executed)
	w.Model(forked.model(w))
	result := w.Retake(0, "replay", id, "--from", stepThatAskedFor(w, id, forkLine), "--provider", "other", "--model", "other",
		"--tool-policy", c.shell.name+"=reuse_result", "--on-miss", "execute")
	w.Contains(result.Stdout, finalAnswer)
	t.Log(result.Stderr)
	expectResults(w, forked)
	expectLines(w, executed[:]...)
	if spoken := w.LastRequest().Protocol.Name(); spoken != protocol {
		t.Errorf("the provider was spoken to in %s", spoken)
	}

	w.Offline()
	w.Contains(w.Retake(0, "replay", "last").Stdout, finalAnswer)
	expectLines(w)
}

func TestAnotherProvider(t *testing.T) {
	skipIfShort(t)
	t.Run("codex", func(t *testing.T) { codex.goOnIn(t, run.Anthropic) })
	t.Run("pi in Chat Completions", func(t *testing.T) { pi.goOnIn(t, run.Gemini) })
	t.Run("pi in Anthropic", func(t *testing.T) { piSpeaking("anthropic-messages", "").goOnIn(t, run.Responses) })
	t.Run("pi in Gemini", func(t *testing.T) { piSpeaking("google-generative-ai", "/v1beta").goOnIn(t, run.ChatCompletions) })
}
