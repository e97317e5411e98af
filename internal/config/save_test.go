package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/retake-dev/retake/internal/run"
)

const userPath = "home/config.json"

func save(version, changes string) error {
	var parsed map[string]json.RawMessage
	if err := json.Unmarshal([]byte(changes), &parsed); err != nil {
		panic(err)
	}
	return SaveTools("home", version, parsed)
}

func userText() string {
	text, _ := os.ReadFile(userPath)
	return string(text)
}

func TestSavingChangesOnlyWhatItMust(t *testing.T) {
	const off, reset = `{"Tools.CodeMode.Mode": "off"}`, `{"Tools.CodeMode.Mode": null}`
	const fresh = "{\n  \"Tools\": {\n    \"CodeMode\": {\n      \"Mode\": \"off\"\n    }\n  }\n}\n"
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	for name, c := range map[string]struct{ before, changes, after string }{
		"no file":          {"", off, fresh},
		"nothing to reset": {"", reset, ""},
		"only a comment":   {"// mine", off, "// mine\n" + fresh},
		"UTF-16":           {utf16("// 中\n{}\n"), off, utf16("// 中\n" + fresh)},
		"other case": {`{"tools": {"codemode": {"MODE": /* a */ "on" /* b */}}} // c`, off,
			`{"tools": {"codemode": {"MODE": /* a */ "off" /* b */}}} // c`},
		"BOM, CRLF and tabs": {"\ufeff{\r\n\t\"ProviderId\": \"${ID}\" // mine\r\n}", off,
			"\ufeff{\r\n\t\"ProviderId\": \"${ID}\", // mine\r\n\t\"Tools\": {\r\n\t\t\"CodeMode\": {\r\n\t\t\t\"Mode\": \"off\"\r\n\t\t}\r\n\t}\r\n}"},
		"one line, a trailing comma": {`{"Tools": {"Web": null,}}`, off, `{"Tools": {"Web": null, "CodeMode": {"Mode": "off"},}}`},
		"set twice": {`{"Tools": {"CodeMode": {"Mode": "on"}}, "tools": {"CodeMode": {"Mode": "on"}}}`, off,
			`{ "tools": {"CodeMode": {"Mode": "off"}}}`},
		"a reset takes empty sections": {fresh, reset, "{\n}\n"},
		"a reset leaves comments": {"{\"Tools\": {\"Web\": {\n  \"Timeout\": 5, // a\n  // b\n  \"MaxChars\": 9 // c\n}}}", `{"Tools.Web.MaxChars": null}`,
			"{\"Tools\": {\"Web\": {\n  \"Timeout\": 5 // a\n  // b\n  // c\n}}}"},
		"a list": {"{\"Tools\": {\"Web\": {\"AllowedHosts\": [\n  \"${A}\", // a\n  \"b\",\n  \"c\", // c\n]}}}", `{"Tools.Web.AllowedHosts": ["${A}", "c", "d"]}`,
			"{\"Tools\": {\"Web\": {\"AllowedHosts\": [\n  \"${A}\", // a\n  \"c\", // c\n  \"d\",\n]}}}"},
		"rules": {`{"Tools": {"Shell": {"Policy": {"Rules": [{"prefix": ["rm"], /* no */ "decision": "Forbidden"}]}}}}`,
			`{"Tools.Shell.Policy.Rules": [{"Decision": "forbidden", "Prefix": ["rm"]}, {"Prefix": ["ls"], "Decision": "allow"}]}`,
			`{"Tools": {"Shell": {"Policy": {"Rules": [{"prefix": ["rm"], /* no */ "decision": "Forbidden"}, {"Prefix":["ls"],"Decision":"allow"}]}}}}`},
		"secrets as they were shown": {`{"Tools": {"Web": {"ExaApiKey": "k", "SearchEndPoint": "https://s.test?k=v", "Timeout": 1}}}`,
			`{"Tools.Web.ExaApiKey": "***", "Tools.Web.SearchEndPoint": "https://s.test?k=***", "tools.web.timeout": 2}`,
			`{"Tools": {"Web": {"ExaApiKey": "k", "SearchEndPoint": "https://s.test?k=v", "Timeout": 2}}}`},
	} {
		t.Run(name, func(t *testing.T) {
			files{user: c.before}.write(t)
			if err := save("", c.changes); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.after, userText()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestARefusedSaveLeavesTheFile(t *testing.T) {
	const good = `{"Tools.Web.Timeout": 5}`
	for _, c := range []struct{ before, version, changes, want string }{
		{`{"Tools": `, "", good, "correct the JSON"},
		{`[1]`, "", good, "the top level is a list"},
		{"{\"ProviderId\": \"caf\xe9\"}", "", good, "not in UTF-8"},
		{`{"Tools": {"Shell": {"Timeout": 0}}}`, "", good, "Tools.Shell.Timeout"},
		{`{}`, "0123", good, "changed by someone else"},
		{`{}`, "", `{"Tools.Web.Timeout": 5, "Tools.Web.SearchMaxResults": 11}`, "from 1 to 10"},
		{`{}`, "", `{"Tools.Web.Timout": 5}`, "did you mean Tools.Web.Timeout"},
		{`{}`, "", `{"ProviderId": "x"}`, "not a key under Tools"},
		{`{}`, "", `{"Tools.Web.SearchEndPoint": "https://s.test?k=***"}`, "give the whole value"},
		{`{}`, "", `{"Tools.Shell.Policy.Rules": [{"Prefix": ["ls"]}]}`, "Rules[0].Decision is missing"},
		{`{}`, "", `{"Tools.Web.Timeout": 1e999}`, "a whole number"},
	} {
		files{user: c.before}.write(t)
		if err := save(c.version, c.changes); err == nil || !strings.Contains(err.Error(), c.want) || userText() != c.before {
			t.Errorf("%s on %s: got %v, want %q; the file is %s", c.changes, c.before, err, c.want, userText())
		}
	}
}

func TestSavingKeepsALinkAndItsPermissions(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix links and modes")
	}
	files{flag: "{}"}.write(t)
	if err := errors.Join(os.Mkdir("home", 0o700), os.Symlink("../flag.json", userPath), os.Chmod(userPath, 0o640), save("", `{"Tools.Web.Timeout": 5}`)); err != nil {
		t.Fatal(err)
	}
	info, _ := os.Stat("flag.json")
	if !sameFile(userPath, "flag.json") || info.Mode() != 0o640 || !strings.Contains(userText(), "Timeout") {
		t.Errorf("mode %v, text %s", info.Mode(), userText())
	}
	if err := errors.Join(os.Chmod(userPath, 0o400), save("", `{"Tools.Web.Timeout": 6}`)); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("a read-only file: %v", err)
	}
}

func TestNoOtherEditIsLost(t *testing.T) {
	files{user: "{}"}.write(t)
	keys := []string{"Web.Timeout", "Web.MaxChars", "Shell.Timeout", "File.MaxFileSize"}
	var savers sync.WaitGroup
	for _, key := range keys {
		savers.Go(func() { _ = save("", `{"Tools.`+key+`": 77}`) })
	}
	if savers.Wait(); strings.Count(userText(), "77") != len(keys) {
		t.Error(userText())
	}
	file, _ := openUserFile("home")
	_ = os.WriteFile(userPath, []byte("// edited"), 0o600)
	if err := file.replace([]byte("{}")); !errors.Is(err, ErrChanged) || userText() != "// edited" {
		t.Errorf("got %v and %s", err, userText())
	}
}

func TestTheFormHidesSecretsAndNamesOverrides(t *testing.T) {
	t.Setenv("WAIT", "9")
	form, err := ToolsForm(files{
		user:      `{"Tools": {"CodeMode": {"Mode": "on"}, "Web": {"ExaApiKey": "hush", "SearchEndPoint": "https://s.test?k=hush", "Timeout": "${WAIT}"}}}`,
		workspace: `{"Tools": {"CodeMode": {"Mode": "off"}}}`,
	}.write(t))
	if err != nil || strings.Contains(run.JSON(form), "hush") {
		t.Fatal(err, run.JSON(form))
	}
	for _, want := range []string{`"default":300,"value":9,"saved":"${WAIT}"`, `"value":"off","saved":"on"`, `"overriddenBy":"project`} {
		if !strings.Contains(run.JSON(form), want) {
			t.Errorf("no %s in %s", want, run.JSON(form))
		}
	}
}

// Whatever the layout, a change takes effect and every comment survives.
func FuzzChange(f *testing.F) {
	f.Add("{//c1\n\"tools\"/*c2*/:{\"Web\"://c3\n{\"AllowedHosts\"/*c4*/:[//c5\n\"a\"//c6\n,\"b\"/*c7*/,//c8\n]//c9\n,\"Timeout\":1//c10\n}}}", "x b")
	f.Add(`{"Tools":{"Web":{"AllowedHosts":["a"/*c1*/,"b"]},"web":{"allowedhosts":[/*c2*/]}}}`, "b a")
	f.Add("{\"Tools\":{\"Web\":{\"Timeout\":1//c1\n,\"AllowedHosts\":[\"a\",//c2\n\"b\"]}}}", "")
	comment := regexp.MustCompile(`/[/*]c\d+`)
	f.Fuzz(func(t *testing.T, text, hosts string) {
		tree, err := parse(strings.NewReader(text))
		if err != nil || check(root(), place{}, tree) != nil || regexp.MustCompile(`[^a-z ]`).MatchString(hosts) {
			t.Skip()
		}
		var comments []string
		for _, extra := range extrasOf(tree) {
			comments = append(comments, comment.FindAllString(string(extra), -1)...)
		}
		file, value := &userFile{tree: tree}, "null"
		if hosts != "" {
			value = run.JSON(append([]string{}, strings.Fields(hosts)...))
		}
		if err := file.change(map[string]json.RawMessage{"Tools.Web.AllowedHosts": json.RawMessage(value)}); err != nil {
			t.Skip()
		}
		after := file.tree.String()
		if file.tree, err = parse(strings.NewReader(after)); err != nil {
			t.Fatalf("%v in %s", err, after)
		}
		tools := root().find("Tools")
		if got := run.JSON(file.saved(keyPath{tools, tools.find("Web"), tools.find("Web").find("AllowedHosts")})); got != value {
			t.Errorf("got %s, want %s, in %s", got, value, after)
		}
		for _, kept := range comments {
			if !strings.Contains(fmt.Sprintf("%s", extrasOf(file.tree)), kept) {
				t.Errorf("%s is gone from %s", kept, after)
			}
		}
	})
}
