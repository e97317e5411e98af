package profile

import (
	"net/http"
	"strings"
	"testing"
)

func nameOf(p *Profile) string {
	if p == nil {
		return ""
	}
	return p.Name
}

func TestForCommand(t *testing.T) {
	for command, want := range map[string]string{
		"codex":                                   "codex",
		"/usr/local/bin/codex exec hi":            "codex",
		"opencode.exe run hi":                     "opencode",
		"npx -y @openai/codex@0.177.3 exec hi":    "codex",
		"npx -p opencode-ai opencode":             "opencode",
		"bunx opencode-ai@latest":                 "opencode",
		"pnpm dlx @anthropic-ai/claude-code":      "claude-code",
		"env -u A B=1 timeout -s INT 60 pi -p hi": "pi",
		"node --import x /lib/node_modules/@earendil-works/pi-coding-agent/dist/cli.js": "pi",

		"node pi.js":            "",
		"python agent.py codex": "",
		"npx -p codex other":    "",
		"npm run pi":            "",
		"env":                   "",
		"timeout 5":             "",
		"env -u codex":          "",
		"":                      "",
	} {
		if got := nameOf(ForCommand(strings.Fields(command))); got != want {
			t.Errorf("%q has the profile %q, want %q", command, got, want)
		}
	}
}

func TestForRequest(t *testing.T) {
	for line, want := range map[string]string{
		"Originator: codex_exec":                   "codex",
		"User-Agent: opencode/1.19.5 ai-sdk/4":     "opencode",
		"User-Agent: pi/1.10.0 (linux; node; x64)": "pi",
		"X-Claude-Code-Session-Id: 1":              "claude-code",
		"User-Agent: OpenAI/JS 7.59.0":             "",
		"User-Agent: api/1.0 (linux)":              "",
		"Session-Id: 1":                            "",
	} {
		name, value, _ := strings.Cut(line, ": ")
		if got := nameOf(ForRequest(http.Header{name: {value}}, []byte(`{"input":"codex, opencode or pi?"}`))); got != want {
			t.Errorf("%q has the profile %q, want %q", line, got, want)
		}
	}
}
