//go:build release

// Package release uses Retake as one who has no checkout would. It tests what
// is committed, in a clone. Run it with `make test-release`.
package release

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/retake-dev/retake/internal/testkit"
)

const (
	module = "github.com/retake-dev/retake"
	tag    = "v0.999.0"
)

// folder is a place to run commands in, with additions to the environment.
type folder struct {
	t   *testing.T
	dir string
	env []string
}

func emptyFolder(t *testing.T, env ...string) folder {
	return folder{t, t.TempDir(), append(env, "GOWORK=off")}
}

func taggedClone(t *testing.T, env ...string) folder {
	clone := emptyFolder(t, env...)
	clone.run("git", "clone", "--quiet", "--no-tags", "file://"+testkit.Root(), ".")
	clone.run("git", "-c", "tag.gpgSign=false", "tag", tag)
	return clone
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) run(name string, args ...string) string {
	f.t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(f.t.Context(), name, args...)
	command.Dir, command.Stderr = f.dir, &stderr
	command.Env = append(command.Environ(), f.env...)
	output, err := command.Output()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s%s", command, err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func (f folder) read(name string) string {
	f.t.Helper()
	data, err := os.ReadFile(f.path(name))
	if err != nil {
		f.t.Fatal(err)
	}
	return string(data)
}

func (f folder) write(name, text string) {
	f.t.Helper()
	if err := os.WriteFile(f.path(name), []byte(text), 0o644); err != nil {
		f.t.Fatal(err)
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

// tryBinary runs the demo with neither the source nor Go within reach.
func tryBinary(t *testing.T, binary string, source folder) {
	if err := os.RemoveAll(source.dir); err != nil {
		t.Fatal(err)
	}
	user := emptyFolder(t, "RETAKE_HOME="+t.TempDir(), "RETAKE_STORE=", "PATH=")
	wantAll(t, user.run(binary, "--version"), "retake version "+tag+" ", "store format")
	wantAll(t, user.run(binary, "demo"), "What really ran")
	wantAll(t, user.run(binary, "runs", "--filter", "completed"), "run-", "fork-")
}

func TestArchive(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs goreleaser, and compiles every dependency anew")
	}
	clone, unpacked := taggedClone(t), emptyFolder(t)
	// The release's own config, for this system alone.
	config := regexp.MustCompile(`goos: \[.*\]\n(\s*)goarch: \[.*\]`).
		ReplaceAllString(clone.read(".goreleaser.yaml"), "goos: ["+runtime.GOOS+"]\n${1}goarch: ["+runtime.GOARCH+"]")
	unpacked.write("goreleaser.yaml", config)
	clone.run(cmp.Or(os.Getenv("GORELEASER"), "goreleaser"), "release", "--config", unpacked.path("goreleaser.yaml"))

	name := fmt.Sprintf("retake_%s_%s_%s", tag[1:], runtime.GOOS, runtime.GOARCH)
	archive := "dist/" + name + ".tar.gz"
	wantAll(t, clone.read("dist/checksums.txt"), fmt.Sprintf("%x  %s.tar.gz", sha256.Sum256([]byte(clone.read(archive))), name))
	unpacked.run("tar", "xzf", clone.path(archive))
	unpacked.dir = unpacked.path(name)
	wantAll(t, unpacked.run("find", ".", "-type", "f", "-size", "+0"), "./LICENSE", "./README.md", "./docs/install.md", "./docs/tools/files.md",
		"./completions/retake.bash", "./completions/_retake", "./completions/retake.fish", "./completions/retake.ps1")

	notices, build := unpacked.read("THIRD_PARTY_NOTICES.txt"), unpacked.run("go", "version", "-m", "retake")
	wantAll(t, build, "CGO_ENABLED=0", "-trimpath=true", "\tdep\t")
	wantAll(t, notices, "The Go Authors", "Jason Miller") // The second wrote Preact.
	for _, linked := range regexp.MustCompile(`\tdep\t(\S+)\t(\S+)`).FindAllStringSubmatch(build, -1) {
		wantAll(t, notices, linked[1]+" "+linked[2]+": ")
	}
	tryBinary(t, unpacked.path("retake"), clone)
}

func TestGoInstall(t *testing.T) {
	bin := t.TempDir()
	clone := taggedClone(t, "GOBIN="+bin, "GOFLAGS=-buildvcs=auto") // Go's default, which build machines often turn off.
	clone.run("go", "install", "./cmd/retake")
	tryBinary(t, filepath.Join(bin, "retake"), clone)
}
