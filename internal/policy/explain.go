package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/retake-dev/retake/internal/run"
)

// Explain says why a call stops a replay, and which flags would let it go on.
func (r *Rules) Explain(c Choice, s Situation, d Decision) string {
	var text strings.Builder
	fmt.Fprintf(&text, "stopped at %s (%s): %s", c.Tool, c.Level, d.Cause)
	if d.Cause == Forbidden || d.Cause == NeedsConfirm {
		fmt.Fprintf(&text, ", from %s", c.Setting)
	}
	if d.Action == Ask && !s.Attended {
		text.WriteString(", and nobody is here to ask")
	}
	text.WriteString(".\nTo go on, add one of:")
	ways := r.waysOn(c, s, d.Cause)
	width := 0
	for _, way := range ways {
		width = max(width, len(way[0]))
	}
	for _, way := range ways {
		fmt.Fprintf(&text, "\n  %-*s  %s", width, way[0], way[1])
	}
	return text.String()
}

func (r *Rules) waysOn(c Choice, s Situation, cause Cause) [][2]string {
	var ways [][2]string
	add := func(when bool, flag, meaning string) {
		if when {
			ways = append(ways, [2]string{flag, meaning})
		}
	}
	flag := func(policy run.Policy) string { return "--tool-policy " + run.ShellQuote(c.Tool+"="+string(policy)) }
	mayRun := !s.Absent && (s.Place != InHistory || r.Offline) && (!r.Batch || c.Level != run.ExternalIrreversible)
	if strings.HasPrefix(c.Tool, OpaquePrefix) {
		add(s.Lookup == Found, flag(run.ReuseResult), "hand the program the recorded reply")
		add(s.Place != InHistory, flag(run.ReExecute), "send the request")
		return ways
	}
	if cause == Container {
		add(mayRun, flag(run.ReExecute), "run it again, up to the checkpoint")
		add(true, "--driver loop", "go on from the checkpoint without the program")
		return ways
	}
	missed := slices.Contains([]Cause{Miss, NotAvailable}, cause)
	add(s.Lookup == Found, flag(run.ReuseResult), "use the recorded result")
	add(missed && s.HasNearest, "--on-miss nearest", "use the result of the most similar recorded call")
	add(missed, "--on-miss error", "tell the model that the call failed")
	add(true, flag(run.MockResult), "pretend that it ran; --mock-tool gives the result")
	add(mayRun, flag(run.ReExecute), "really run it")
	add(s.Own && !s.Remote && cause == NeedsConfirm && c.Origin == FromDefault && (c.Tool == "Exec" || c.Tool == "WriteStdin"), "--yes", "run commands without the sandbox")
	add(cause == UnknownOutcome, "PassThrough in Replay.Tools", "if this tool only carries structured output")
	return ways
}
