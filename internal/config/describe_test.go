package config

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

var update = flag.Bool("update", false, "rewrite the table in docs/config.md")

const manual = "../../docs/config.md"

func readManual(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestManualHoldsTheReference(t *testing.T) {
	prose, table, _ := strings.Cut(readManual(t), "-->\n")
	want := "\n" + Reference()
	if *update {
		if err := os.WriteFile(manual, []byte(prose+"-->\n"+want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if table != want {
		t.Error("docs/config.md is out of date; run: go test ./internal/config -update")
	}
}

func TestManualsExampleLoads(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "sk-1")
	example := strings.TrimPrefix(strings.Split(readManual(t), "```")[1], "jsonc")
	warns(t, mustLoad(t, files{user: example}.write(t)))
}

func TestSettingsShowOriginsAndHideSecrets(t *testing.T) {
	const user, workspace = "home/config.json", "project/.retake/config.json"
	config := mustLoad(t, files{
		user: `{"Providers":{"p":{"ApiKey":"k1","EndPoint":"https://k2:k3@host/v1?key=k4&k5#k6"}},
			"Replay":{"Ignore":["a"],"Tools":{"a.b":{"SideEffectLevel":"none"}}}}`,
		workspace: `{"Replay":{"Tools":{"a.b":{"SideEffectLevel":"write"}}}}`,
		flag:      `{"Replay":{"Ignore":["<b>"]}}`,
	}.write(t))
	settings := slices.DeleteFunc(config.Settings(), func(s Setting) bool {
		return !strings.HasPrefix(s.Key, "Provider") && !strings.HasPrefix(s.Key, "Replay")
	})
	equal(t, settings, []Setting{
		{"ProviderId", `""`, "default"},
		{"ProviderPreferences", `{}`, "default"},
		{"Providers.p.ApiKey", `"***"`, user},
		{"Providers.p.AuthMethod", `"apiKey"`, "default"},
		{"Providers.p.EndPoint", `"https://***@host/v1?key=***&***"`, user},
		{"Providers.p.NetworkTimeoutSeconds", `600`, "default"},
		{"Providers.p.Protocol", `"openai-chat-completions"`, "default"},
		{"Providers.p.SupportsImageGeneration", `null`, "default"},
		{"Replay.Ignore", `["a","<b>"]`, user + ", flag.json"},
		{`Replay.Tools."a.b".PassThrough`, `false`, "default"},
		{`Replay.Tools."a.b".ReplayPolicy`, `null`, "default"},
		{`Replay.Tools."a.b".SideEffectLevel`, `"none"`, user},
		{`Replay.Tools."a.b".SideEffectLevel`, `"write"`, workspace + " (only where stricter)"},
		{"Replay.Undeclared", `null`, "default"},
	})
}

func TestSchema(t *testing.T) {
	for path, want := range map[string]string{
		"additionalProperties":                   "",
		"properties.Replay.additionalProperties": "false",
		"properties.Replay.properties.Tools.additionalProperties.properties.SideEffectLevel.enum.3": "write",
		"properties.Providers.additionalProperties.properties.NetworkTimeoutSeconds.default":        "600",
		"properties.Providers.additionalProperties.properties.SupportsImageGeneration.type":         "boolean",
		"properties.McpServers.additionalProperties.properties.ToolTimeoutSec.type":                 "number",
		"properties.Tools.properties.Shell.properties.Policy.properties.Rules.items.required.1":     "Decision",
	} {
		equal(t, gjson.GetBytes(Schema(), path).String(), want)
	}
}
