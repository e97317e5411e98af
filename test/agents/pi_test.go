//go:build agents

package agents

import (
	"fmt"
	"testing"

	"github.com/retake-dev/retake/internal/testkit/world"
)

func piWith(model string, files map[string]string) configured {
	return configured{
		profile: "pi",
		env:     []string{"PI_OFFLINE=1", "PI_SKIP_VERSION_CHECK=1", "PI_TELEMETRY=0", "GEMINI_API_KEY=dummy"},
		files:   files,
		turn:    []string{"pi", "-p", "--model", model},
		shell:   shellTool("bash", "command"),
	}
}

func piSpeaking(api, path string) configured {
	return piWith("gateway/m", map[string]string{".pi/agent/models.json": fmt.Sprintf(`{
  // The team's gateway.
  "providers": {
    "gateway": {"baseUrl": "UPSTREAM%s", "api": %q, "apiKey": "dummy", "models": [{"id": "m"}]}
  }
}`, path, api)})
}

var pi = piSpeaking("openai-completions", "/team/v1")

func TestPi(t *testing.T) { pi.scenario(t) }

func TestPiOtherProtocols(t *testing.T) {
	skipIfShort(t)
	for api, path := range map[string]string{"anthropic-messages": "", "openai-responses": "/v1", "google-generative-ai": "/v1beta"} {
		t.Run(api, func(t *testing.T) { piSpeaking(api, path).scenario(t) })
	}
}

func TestPiElsewhere(t *testing.T) { pi.replayElsewhere(t) }

func TestPiStockProviders(t *testing.T) {
	for model, path := range map[string]string{
		"openai/gpt-5": "/v1/responses", "anthropic/claude-sonnet-5": "/v1/messages", "google/gemini-2.5-flash": "/v1beta/models/",
	} {
		t.Run(model, func(t *testing.T) { piWith(model, nil).roundTrip(t, path) })
	}
}

func TestPiResumed(t *testing.T) {
	pi.resumed(t, func(*world.World) []string { return []string{"--continue"} })
}
