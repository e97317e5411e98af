package worker

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"

	"modernc.org/quickjs"
)

//go:embed prelude.js
var prelude string

// preludeLine tells the prelude's frames from the script's, as the engine gives both one file name.
const preludeLine = 20_000

func init() {
	if len(os.Args) > 0 && os.Args[0] == Name {
		go serve(os.Stdin, os.Stdout)
		// This read ends when Retake does. The script may be in a loop that nothing else ends.
		_, _ = os.Stderr.Read(make([]byte, 1))
		os.Exit(1)
	}
}

// WriteStart sends a worker its script, on a line of its own, and all the rest.
func WriteStart(w io.Writer, start Start) error {
	encoder := json.NewEncoder(w)
	return errors.Join(encoder.Encode(start.Code), encoder.Encode(start))
}

func serve(in io.Reader, out io.Writer) {
	reader := bufio.NewReader(in)
	readLine := func() string {
		line, err := reader.ReadString('\n')
		if err != nil {
			os.Exit(1)
		}
		return line
	}
	failure := Message{Kind: Failed}
	if err := execute(readLine, out); err != nil {
		failure.Text = err.Error()
		if script, ok := errors.AsType[*quickjs.Error](err); ok {
			failure.Line = script.LineNumber
		}
	}
	_ = json.NewEncoder(out).Encode([]Message{failure})
}

// execute returns only when the engine itself gives up. Retake ends a worker whose script is done.
func execute(readLine func() string, out io.Writer) error {
	var code string
	if err := json.Unmarshal([]byte(readLine()), &code); err != nil {
		return err
	}
	vm, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	vm.SetMemoryLimit(MemoryLimit)
	// Only strings cross, so that no references need counting.
	write := func(value any) (err error) {
		if line, _ := value.(string); line != "" {
			_, err = io.WriteString(out, line)
		}
		return err
	}
	if err := vm.RegisterHostFunc("__send", func(args []any) (any, error) { return nil, write(args[0]) }); err != nil {
		return err
	}
	// The script starts on the wrapper's line, so that its line numbers hold.
	for _, source := range []string{strings.Repeat("\n", preludeLine) + prelude, "__host.script = async function script() {" + code + "\n}; 0"} {
		if _, err := vm.Eval(source, quickjs.EvalGlobal); err != nil {
			return err
		}
	}
	var start, deliver, rest quickjs.Value
	for name, function := range map[string]*quickjs.Value{"start": &start, "deliver": &deliver, "rest": &rest} {
		if *function, err = vm.EvalValue("__host."+name, quickjs.EvalGlobal); err != nil {
			return err
		}
	}
	for entry := start; ; entry = deliver {
		if _, err := entry.Call(quickjs.UndefinedValue, readLine()); err != nil {
			return err
		}
		if _, err := vm.ExecutePendingJobs(); err != nil {
			return err
		}
		last, err := rest.Call(quickjs.UndefinedValue)
		if err = errors.Join(err, write(last)); err != nil {
			return err
		}
	}
}
