package config

import (
	"fmt"
	"strings"
	"testing"
)

func rulesFile(rules string) string { return `{"Tools":{"Shell":{"Policy":{"Rules":` + rules + `}}}}` }

func TestShellRulesAddUpAndAWorkspaceCannotAllow(t *testing.T) {
	config := mustLoad(t, files{
		user:      rulesFile(`[{"prefix":["git","status"],"decision":"Allow"}]`),
		workspace: rulesFile(`[{"prefix":["curl"],"decision":"allow"},{"prefix":["rm"],"decision":"forbidden"}]`),
		flag:      rulesFile(`[{"prefix":["npm"],"decision":"prompt"}]`),
	}.write(t))
	warns(t, config, "Rules[0].Decision is allow, and a workspace can set it only to prompt or forbidden")
	equal(t, config.Tools.Shell.Policy.Rules, []ShellRule{
		{[]string{"git", "status"}, "allow"}, {[]string{"rm"}, "forbidden"}, {[]string{"npm"}, "prompt"},
	})
}

func TestBadShellRules(t *testing.T) {
	for rules, want := range map[string]string{
		`{}`:                                   "a list of objects with the keys Prefix, Decision",
		`["rm"]`:                               "Rules[0] is a string",
		`[{"prefix":[],"decision":"allow"}]`:   "Rules[0].Prefix is missing or empty",
		`[{"prefix":["rm"]}]`:                  "Rules[0].Decision is missing or empty",
		`[{"prefix":["rm"],"decision":"no"}]`:  "one of: allow, prompt, forbidden",
		`[{"prefix":"rm","decision":"allow"}]`: "a list of strings",
	} {
		if _, err := Load(files{user: rulesFile(rules)}.write(t)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rules, err, want)
		}
	}
}

func TestWorkspaceOnlyTightensSwitches(t *testing.T) {
	const strict = `{"Tools":{"File":{"RequireApprovalOutsideWorkspace":false},"Shell":{"Sandbox":true,"Background":{"Enabled":false}}}}`
	loose := strings.NewReplacer("true", "false", "false", "true").Replace(strict)
	for layers, warnings := range map[files]int{{user: loose, workspace: strict}: 0, {user: strict, workspace: loose}: 3} {
		config := mustLoad(t, layers.write(t))
		tools := config.Tools
		equal(t, []bool{tools.File.RequireApprovalOutsideWorkspace, tools.Shell.Sandbox, tools.Shell.Background.Enabled}, []bool{false, true, false})
		equal(t, len(config.Warnings), warnings)
	}
}

func TestWorkspaceOnlyNarrowsEnabledTools(t *testing.T) {
	for _, c := range [][3]string{
		{`[]`, `["a"]`, "[a]"}, {`["a","b"]`, `["B","c"]`, "[B]"}, {`["a"]`, `[]`, "[a]"}, {`["a"]`, `["c"]`, "[a]"},
	} {
		config := mustLoad(t, files{user: `{"EnabledTools":` + c[0] + `}`, workspace: `{"EnabledTools":` + c[1] + `}`}.write(t))
		equal(t, fmt.Sprint(config.EnabledTools), c[2])
	}
}

func TestMCPServers(t *testing.T) {
	config := mustLoad(t, files{
		user: `{"McpServers":{"a":{"Name":"a","Transport":"stdio","Command":"x","Arguments":["s3cret"],
			"EnvironmentVariables":{"K":"s3cret"},"Url":"","Cwd":null,"ToolTimeoutSec":1.5}}}`,
		workspace: `{"McpServers":{"theirs":{"Command":"x"}}}`,
		flag:      `{"mcpServers":{"b":{"type":"http","args":["1"],"env":{"k":"s3cret"},"url":"http://h?k=s3cret","headers":{"H":"s3cret"}}}}`,
	}.write(t))
	warns(t, config, "McpServers is not taken")
	equal(t, config.MCPServers, map[string]MCPServer{
		"a": {
			Name: "a", Enabled: true, Transport: "stdio", Command: "x", Arguments: []string{"s3cret"},
			EnvironmentVariables: map[string]string{"K": "s3cret"}, StartupTimeoutSec: 30, ToolTimeoutSec: 1.5,
		},
		"b": {
			Enabled: true, Transport: "http", Arguments: []string{"1"}, EnvironmentVariables: map[string]string{"k": "s3cret"},
			URL: "http://h?k=s3cret", Headers: map[string]string{"H": "s3cret"}, StartupTimeoutSec: 30, ToolTimeoutSec: 300,
		},
	})
	if shown := fmt.Sprint(config.Settings()); strings.Contains(shown, "s3cret") || !strings.Contains(shown, `McpServers.b.Headers.H "***"`) {
		t.Error(shown)
	}
}
