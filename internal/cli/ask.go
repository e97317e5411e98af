package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/retake-dev/retake/internal/display"
	"github.com/retake-dev/retake/internal/gate"
	"github.com/retake-dev/retake/internal/policy"
	"github.com/retake-dev/retake/internal/run"
)

// terminalAsker puts the gate's questions to whoever is at the terminal.
type terminalAsker struct{ in, out *os.File }

type option struct{ key, word, meaning string }

var options = map[policy.Action]option{
	policy.Execute: {"e", "execute", "really run it"},
	policy.Always:  {"a", "always", "run it, and every later call of this tool"},
	policy.Reuse:   {"r", "reuse", "use the recorded result"},
	policy.Nearest: {"n", "nearest", "use the result of the nearest recorded call"},
	policy.Mock:    {"m", "mock", "pretend that it ran"},
	policy.Fail:    {"f", "fail", "tell the model that it failed"},
	policy.Stop:    {"s", "stop", "end the replay"},
}

func (t *terminalAsker) Ask(ctx context.Context, question gate.Question) (policy.Action, error) {
	out := t.out
	// A question must not vanish into a redirected stderr.
	if !display.IsTerminal(out) {
		if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil {
			defer terminal.Close()
			out = terminal
		}
	}
	screen := display.New(out)
	fmt.Fprintln(out)
	screen.Line("retake: %s (%s) needs your decision: %s.", question.Tool, question.Level, question.Cause)
	screen.Block(run.Clip(question.Args, 2000))
	if question.Difference != "" {
		screen.Block(question.Difference)
	}
	var keys []string
	for _, action := range question.Options {
		screen.Line("  %s  %-8s %s", options[action].key, options[action].word, options[action].meaning)
		keys = append(keys, options[action].key)
	}
	if question.Lasting {
		screen.Line("Your answer holds for every call of this tool in this replay.")
	}
	for {
		fmt.Fprintf(out, "Choose [%s]: ", strings.Join(keys, "/"))
		line, err := t.readLine(ctx)
		if err != nil {
			fmt.Fprintln(out)
			return policy.Stop, err
		}
		if at := slices.IndexFunc(question.Options, func(a policy.Action) bool { return line == options[a].key || line == options[a].word }); at >= 0 {
			return question.Options[at], nil
		}
	}
}

// readLine reads byte by byte, so as to take nothing that is meant for the
// program. A carriage return ends a line too: the program may have made the terminal raw.
func (t *terminalAsker) readLine(ctx context.Context) (string, error) {
	var line []byte
	done := make(chan error, 1)
	go func() {
		for b := make([]byte, 1); ; line = append(line, b[0]) {
			if _, err := io.ReadFull(t.in, b); err != nil || b[0] == '\n' || b[0] == '\r' {
				done <- err
				return
			}
		}
	}()
	select {
	case err := <-done:
		return strings.ToLower(strings.TrimSpace(string(line))), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
