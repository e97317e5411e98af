package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/retake-dev/retake/internal/run"
)

// files holds the text of each layer. An empty one does not exist.
type files struct{ user, workspace, flag string }

func (f files) write(t *testing.T) Sources {
	t.Helper()
	t.Chdir(t.TempDir())
	sources := Sources{Home: "home", Workspace: "project"}
	if f.flag != "" {
		sources.File = "flag.json"
	}
	for path, text := range map[string]string{
		"home/config.json": f.user, "project/.retake/config.json": f.workspace, "flag.json": f.flag,
	} {
		if text == "" {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return sources
}

func mustLoad(t *testing.T, sources Sources) *Config {
	t.Helper()
	config, err := Load(sources)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func warns(t *testing.T, config *Config, want ...string) {
	t.Helper()
	if len(config.Warnings) != len(want) {
		t.Fatalf("warnings are %q, want %q", config.Warnings, want)
	}
	for i, text := range want {
		if !strings.Contains(config.Warnings[i], text) {
			t.Errorf("warning %q lacks %q", config.Warnings[i], text)
		}
	}
}

func TestLayersMergeDeeplyIgnoringCase(t *testing.T) {
	t.Setenv("TEST_KEY", "sk-1")
	t.Setenv("TEST_SECONDS", "7")
	config := mustLoad(t, files{
		user: `{"ProviderId":"Work", "Providers":{"Work":{"ApiKey":"${TEST_KEY}","Protocol":"GEMINI"}},
			"ProviderPreferences":{"work":{"Model":"small"}},
			"Replay":{"Ignore":["a$"],"Tools":{"fs.Read":{"SideEffectLevel":"Read_Only","PassThrough":true}}}}`,
		workspace: `{"providerpreferences":{"WORK":{"model":"large"}}}`,
		flag: `{"providerid":null, "providers":{"work":{"networktimeoutseconds":"${TEST_SECONDS}","SupportsImageGeneration":false}},
			"replay":{"ignore":["b"],"tools":{"fs.Read":{"ReplayPolicy":"mock_result","PassThrough":false},"fs.read":{"SideEffectLevel":"none"}}}}`,
	}.write(t))
	warns(t, config)
	provider, model, ok := config.Provider("wOrK")
	equal(t, provider, Provider{run.Gemini, "", "sk-1", "apiKey", new(false), 7})
	equal(t, []any{model, ok, config.ProviderID}, []any{"large", true, "Work"})
	equal(t, config.Replay, Replay{
		Ignore: []string{"a$", "b"},
		Tools:  map[string]run.ToolRule{"fs.Read": {Level: run.ReadOnly, Policy: run.MockResult}, "fs.read": {Level: run.None}},
	})
	if _, _, ok := config.Provider("other"); ok {
		t.Error("an unknown provider was found")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const text = "// mine\r\n{\"ProviderId\": \"é\", /* why */\r\n} // end"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{text: "é", "\ufeff" + text: "é", utf16: "é", "\n": "", "// nothing yet": ""} {
		equal(t, mustLoad(t, files{user: file}.write(t)).ProviderID, want)
	}
}

func TestWarnings(t *testing.T) {
	for text, want := range map[string][]string{
		`{"$schema":"x","Dashboard":{"Port":1},"Reply2":1}`: nil,
		`{"Replya":{},"Provider":{}}`:                       {"the nearest is Replay", "the nearest is Providers"},
		`{"Replay":{"Tools":{"a.b":{"ReplayPolcy":1}}}}`:    {`Replay.Tools."a.b".ReplayPolcy is ignored; the nearest is ReplayPolicy`},
		`{"Replay":{"WorkspaceTools":{}}}`:                  {"unknown key Replay.WorkspaceTools"},
		`{"Replay":{"\u001b[2J":1}}`:                        {`Replay."\x1b[2J"`},
		`{"Replay.Undeclared":"forbid_replay"}`:             {"nest it"},
		`{"ProviderId":"a","providerid":"b"}`:               {"ProviderId is set twice"},
		`{"ProviderId":"${TEST_UNSET}"}`:                    {"ProviderId uses ${TEST_UNSET}, which is not set"},
	} {
		warns(t, mustLoad(t, files{user: text}.write(t)), want...)
	}
}

func TestBadFilesNameTheCauseAndNoSecret(t *testing.T) {
	provider := func(members string) string { return `{"Providers":{"p":{` + members + `}}}` }
	for text, want := range map[string]string{
		`{"Replay":{"Undeclared":"never"}}`:          `Replay.Undeclared is "never"; it must be one of: re_execute,`,
		`{"Replay":{"Undeclared":"${TEST_UNSET}"}}`:  "needs the variable TEST_UNSET",
		`{"Replay":{"Ignore":["a","("]}}`:            "Replay.Ignore[1] must hold RE2 patterns",
		`{"Replay":{"Ignore":[""]}}`:                 "empty pattern",
		`{"Replay":{"Ignore":[null]}}`:               "Replay.Ignore[0] is null",
		`{"Replay":{"Ignore":"a"}}`:                  "must be a list of strings",
		`{"Replay":{"Tools":{"a":"write"}}}`:         "Replay.Tools.a is a string; it must be an object with any of the keys SideEffectLevel",
		`{"Replay":{"Tools":{"a[":{}}}}`:             "not a valid glob",
		provider(`"NetworkTimeoutSeconds":0`):        "from 1 to 86400",
		provider(`"NetworkTimeoutSeconds":1.5`):      "a whole number",
		provider(`"SupportsImageGeneration":"yes"`):  "true or false",
		provider(`"EndPoint":"host/v1?key=hunter2"`): "Providers.p.EndPoint must be a URL",
		provider(`"ApiKey":hunter2`):                 "line 1, column 29: not a JSON value",
		provider(`"ApiKey":["hunter2"]`):             "must be a string",
		`[]`:                                         "the top level is a list",
		"{\n\"Replay\":":                             "line 3",
		strings.Repeat("[", 600):                     "512 levels",
		strings.Repeat(" ", MaxFileBytes+1):          "at most 1 MiB",
	} {
		_, err := Load(files{flag: text}.write(t))
		if run.ExitCode(err) != run.ExitUsage || !strings.HasPrefix(err.Error(), "flag.json: ") ||
			!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func TestOnlyTheNamedFileMustExist(t *testing.T) {
	sources := files{}.write(t)
	equal(t, mustLoad(t, sources).Replay, Replay{})
	sources.File = "absent.json"
	_, err := Load(sources)
	equal(t, run.ExitCode(err), run.ExitUsage)
}

func TestHome(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("HOME", folder)
	for value, want := range map[string]string{"": ".retake", "relative": "relative"} {
		t.Setenv("RETAKE_HOME", value)
		home, err := Home()
		equal(t, []any{home, err}, []any{filepath.Join(folder, want), nil})
	}
}
