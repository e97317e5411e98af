package gate

import "github.com/retake-dev/retake/internal/run"

// KeepInput has the gate store a program's piped input, as source gives it.
func (g *Gate) KeepInput(source func() (data []byte, whole bool)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.input = source
}

// takeInput reports whether more input has come. It is called at each request,
// so that a run whose recorder dies can still be replayed.
func (g *Gate) takeInput() bool {
	if g.input == nil {
		return false
	}
	data, _ := g.input()
	if len(data) == g.Run.Stdin.Size {
		return false
	}
	g.Run.Stdin = run.NewBody(data)
	return true
}
