package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/retake-dev/retake/internal/testkit"
)

// build compiles a program of this checkout as a release is compiled, and returns its path.
func build(b testing.TB, folder string) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), filepath.Base(folder))
	command := exec.CommandContext(b.Context(), "go", "build", "-o", path, ".")
	command.Dir, command.Env = filepath.Join(testkit.Root(), folder), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%s does not build: %v\n%s", folder, err, output)
	}
	return path
}

// holder is a program to record that leaves the calls to the benchmark: it
// prints its base URL, and waits until its input ends.
var holder = []string{"sh", "-c", `echo "$OPENAI_BASE_URL"; exec cat`}

// process is a contender that is running.
type process struct {
	baseURL string
	command *exec.Cmd
	stderr  bytes.Buffer
	// quit asks it to end.
	quit func() error
}

// startHeld starts a command that behaves as holder does.
func startHeld(b testing.TB, command *exec.Cmd) *process {
	b.Helper()
	input, err := command.StdinPipe()
	must(b, err)
	output, err := command.StdoutPipe()
	must(b, err)
	p := &process{command: command, quit: input.Close}
	command.Stderr = &p.stderr
	must(b, command.Start())
	defer time.AfterFunc(time.Minute, func() { _ = command.Process.Kill() }).Stop()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if p.baseURL = strings.TrimPrefix(lines.Text(), "export OPENAI_BASE_URL="); strings.HasPrefix(p.baseURL, "http://127.0.0.1:") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return p
		}
	}
	b.Fatalf("%s printed no URL: %v\n%s", command, command.Wait(), &p.stderr)
	return nil
}

func (p *process) interrupt() error { return p.command.Process.Signal(os.Interrupt) }

// stop ends the process, and returns the most memory that it ever had resident.
func (p *process) stop(b testing.TB) (peak int64) {
	b.Helper()
	peak = p.peakMemory()
	must(b, p.quit())
	ended := make(chan error)
	go func() { ended <- p.command.Wait() }()
	for {
		select {
		case err := <-ended:
			if err != nil {
				b.Fatalf("%s: %v\n%s", p.command, err, &p.stderr)
			}
			return peak
		case <-time.After(5 * time.Millisecond):
			peak = max(peak, p.peakMemory())
		}
	}
}

// peakMemory asks Linux, and is 0 elsewhere. The figure that wait returns would
// count the memory of the process that started this one.
func (p *process) peakMemory() int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.command.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}
