package codemode

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/retake-dev/retake/internal/codemode/worker"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/toolbox"
)

// process is a worker, seen from outside.
type process struct {
	command *exec.Cmd
	stdin   io.WriteCloser
	// lifeline is never written to. The worker ends when it closes.
	lifeline *os.File
	// messages is closed when the worker's output ends, and failure then says why.
	messages chan worker.Message
	failure  error
}

func unavailable(cause error) error {
	return toolbox.Failf(toolbox.NoCodeMode, "the worker for scripts cannot start: %v. Set Tools.CodeMode.Mode to on or off", cause)
}

func startProcess(start worker.Start) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, unavailable(err)
	}
	// A script's dates must not depend on where it is replayed.
	p := &process{command: &exec.Cmd{Path: self, Args: []string{worker.Name}, Env: []string{"TZ=UTC"}}, messages: make(chan worker.Message, 64)}
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, unavailable(err)
	}
	defer watched.Close()
	// Standard error is the only further descriptor that every system passes on.
	p.lifeline, p.command.Stderr = lifeline, watched
	stdout, outErr := p.command.StdoutPipe()
	p.stdin, err = p.command.StdinPipe()
	if err = errors.Join(err, outErr); err == nil {
		err = p.command.Start()
	}
	if err != nil {
		_ = lifeline.Close()
		return nil, unavailable(err)
	}
	go p.read(stdout)
	_ = worker.WriteStart(p.stdin, start) // A worker that is gone shows in messages.
	return p, nil
}

func (p *process) read(stdout io.Reader) {
	defer close(p.messages)
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, run.MaxBodyBytes)
	for lines.Scan() {
		var message worker.Message
		if p.failure = json.Unmarshal(lines.Bytes(), &message); p.failure != nil {
			return
		}
		p.messages <- message
	}
	p.failure = lines.Err()
}

func (p *process) send(event worker.Event) { _, _ = io.WriteString(p.stdin, run.JSON(event)+"\n") }

// end kills the worker, since the engine's own interrupt can be lost.
func (p *process) end() {
	_ = p.command.Process.Kill()
	for range p.messages {
	}
	_, _ = p.command.Wait(), p.lifeline.Close()
}

// lost explains why the messages have ended.
func (p *process) lost() error {
	if errors.Is(p.failure, bufio.ErrTooLong) {
		return toolbox.Failf(toolbox.ExecutionFailed, "the script's output or arguments passed %d MiB at once; pass less", run.MaxBodyBytes>>20)
	}
	p.end()
	return toolbox.Failf(toolbox.ExecutionFailed, "the script's worker ended before the script did (%v); the next script gets a new one", p.command.ProcessState)
}

// Probe returns nil if a worker starts and runs a script.
func Probe(ctx context.Context) error {
	p, err := startProcess(worker.Start{Tools: []worker.Tool{}})
	if err != nil {
		return err
	}
	defer p.end()
	select {
	case message := <-p.messages:
		if message.Kind == worker.Return {
			return nil
		}
		return unavailable(fmt.Errorf("it ended at once %s", message.Text))
	case <-time.After(time.Minute):
		return unavailable(errors.New("it did not answer"))
	case <-ctx.Done():
		return ctx.Err()
	}
}
