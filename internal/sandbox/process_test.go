//go:build unix

package sandbox

import (
	"io"
	"os"
	"testing"
)

// start runs a script, and returns the reading end of its output. That ends
// only when every process that holds the other end is gone.
func start(t *testing.T, runner Runner, script string) (Process, *os.File) {
	t.Helper()
	output, input, err := os.Pipe()
	must(t, err)
	defer input.Close()
	t.Cleanup(func() { output.Close() })
	process, err := runner.Start(Spec{Argv: []string{"sh", "-c", script}, Stdout: input, Stderr: input})
	must(t, err)
	return process, output
}

func run(t *testing.T, runner Runner, script string) (string, int) {
	t.Helper()
	process, output := start(t, runner, script)
	text, err := io.ReadAll(output)
	must(t, err)
	return string(text), process.Wait()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPlainRuns(t *testing.T) {
	runner := Plain()
	defer runner.Close()
	if text, code := run(t, runner, "echo hi; exit 3"); text != "hi\n" || code != 3 {
		t.Errorf("got %q and code %d", text, code)
	}
}
