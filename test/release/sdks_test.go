//go:build release

package release

import (
	"path/filepath"
	"strings"
	"testing"
)

const goProgram = `package main

import (
	"context"
	"fmt"

	"github.com/retake-dev/retake"
)

func main() {
	double := retake.DefineDebugTool(retake.DebugToolOptions[int, int]{
		Name: "double", SideEffectLevel: retake.None,
		Execute: func(_ context.Context, n int) (int, error) { return 2 * n, nil },
	})
	fmt.Println(double.Execute(context.Background(), 21))
}
`

func TestGoSDK(t *testing.T) {
	clone := taggedClone(t)
	cached := "file://" + filepath.Join(clone.run("go", "env", "GOMODCACHE"), "cache", "download")
	// Git takes the module's address to the clone. The made-up tag must stay out of the user's module cache.
	project := emptyFolder(t, "RETAKE_URL=", "GOMODCACHE="+t.TempDir(), "GOFLAGS=-modcacherw",
		"GOPROXY="+cached+","+clone.run("go", "env", "GOPROXY"), "GONOPROXY="+module, "GOSUMDB=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+clone.dir+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	project.write("main.go", goProgram)
	project.run("go", "mod", "init", "example.com/agent")
	project.run("go", "mod", "edit", "-require", module+"@"+tag)
	project.run("go", "mod", "tidy")
	wantAll(t, project.run("go", "run", "."), "42 <nil>")
	compiled := project.run("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}")
	if want := module + "\nexample.com/agent"; compiled != want {
		t.Errorf("beside the standard library, it compiles:\n%s\nwant:\n%s", compiled, want)
	}
}

const typeScriptProgram = `import plugin from "@retake/openclaw-plugin";
import { defineDebugTool } from "@retake/tool-sdk";

const double = defineDebugTool({ name: "double", sideEffectLevel: "none", execute: (n: number) => 2 * n });
const result: number = await double.execute(21);
const id: string = plugin.id;
console.log(result, id);

// @ts-expect-error: only real declarations refuse this.
export const wrongArgument = () => double.execute("21");
// @ts-expect-error
export const wrongHost = () => plugin.register(1);
`

func TestNpmPackages(t *testing.T) {
	quick := []string{"npm_config_prefer_offline=true", "npm_config_audit=false", "npm_config_fund=false", "npm_config_update_notifier=false"}
	clone, project := taggedClone(t, quick...), emptyFolder(t, "RETAKE_URL=")
	project.write("package.json", `{"type": "module"}`)
	for _, source := range []string{"./sdk/ts", "./sdk/openclaw"} {
		printed := strings.Fields(clone.run("npm", "pack", "--silent", source))
		project.run("npm", "install", "--offline", "--no-audit", clone.path(printed[len(printed)-1]))
	}
	for _, name := range []string{"tool-sdk", "openclaw-plugin"} {
		wantAll(t, project.read("node_modules/@retake/"+name+"/dist/LICENSE"), "Apache License")
		wantAll(t, project.read("node_modules/@retake/"+name+"/README.md"), "# @retake/"+name)
	}

	// The plugin's one import from its host, which is too large to install for it.
	project.run("mkdir", "node_modules/openclaw")
	project.write("node_modules/openclaw/package.json", `{"exports": {"./plugin-sdk/diagnostic-runtime": "./trace.mjs"}}`)
	project.write("node_modules/openclaw/trace.mjs", "export function createDiagnosticTraceContextFromActiveScope() {}")

	project.write("main.ts", typeScriptProgram)
	project.run(clone.path("node_modules/.bin/tsc"), "--strict", "--module", "nodenext", "--target", "es2023", "main.ts")
	wantAll(t, project.run("node", "main.js"), "42 retake")
}
