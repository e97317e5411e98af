package recording

import (
	"context"
	"slices"
	"strings"

	"github.com/retake-dev/retake/internal/policy"
	"github.com/retake-dev/retake/internal/run"
)

// Cassette holds the results that a fork can reuse, by tool and arguments.
type Cassette struct {
	folders func(string) string
	// ahead holds the calls from the checkpoint on that are not used up.
	ahead map[callKey][]*run.Call
	// seen holds the calls of the history, then those used up or made by the fork.
	seen map[callKey][]*run.Call
	// byTool holds every call whose result is known.
	byTool map[string][]*run.Call
}

type callKey struct{ name, args string }

// Cassette collects the results for a fork that shares the first history steps.
// A fork that ended early lacks results that its ancestors have, so those count too.
func (r *Recording) Cassette(ctx context.Context, history int) (*Cassette, error) {
	c := &Cassette{
		folders: r.Reader.Folders,
		ahead:   map[callKey][]*run.Call{}, seen: map[callKey][]*run.Call{}, byTool: map[string][]*run.Call{},
	}
	counts := map[callKey]int{}
	for from := r; ; {
		c.take(from.Steps, history, counts)
		if from.Run.ParentID == "" {
			return c, nil
		}
		parent, err := Load(ctx, r.store, from.Run.ParentID)
		if run.ExitCode(err) == run.ExitUsage {
			return c, nil // A run can outlive a parent of which it shares nothing.
		} else if err != nil {
			return nil, err
		}
		from, history = parent, 0
	}
}

// take adds the calls of one run. counts says how many equal calls its
// descendants made: the same number of its own are accounted for.
func (c *Cassette) take(steps []run.Step, history int, counts map[callKey]int) {
	made := map[callKey]int{}
	for i, step := range steps {
		// A made-up result says nothing of the world.
		if step.Call == nil || step.Source == run.SourceBlocked || step.Source == run.SourceMocked || step.Call.Borrowed {
			continue
		}
		key := c.key(step.Call.Name, step.Call.Args)
		if made[key]++; made[key] <= counts[key] {
			continue
		}
		counts[key]++
		step.Call = withInnerFiles(steps, i)
		if i < history {
			c.seen[key] = append(c.seen[key], step.Call)
		} else {
			c.ahead[key] = append(c.ahead[key], step.Call)
		}
		if step.Call.Known() {
			c.byTool[key.name] = append(c.byTool[key.name], step.Call)
		}
	}
}

func (c *Cassette) key(name, args string) callKey {
	return callKey{name, c.folders(run.Canonical(args))}
}

// Take returns the recorded call that stands for this one, and uses it up.
func (c *Cassette) Take(name, args string, level run.Level) (*run.Call, policy.Lookup) {
	key := c.key(name, args)
	if ahead := c.ahead[key]; len(ahead) > 0 {
		c.ahead[key], c.seen[key] = ahead[1:], append(c.seen[key], ahead[0])
		if !ahead[0].Known() {
			return nil, policy.Unknown
		}
		return ahead[0], policy.Found
	}
	for _, call := range slices.Backward(c.seen[key]) {
		if level.IsRead() && call.Known() {
			return call, policy.Found
		}
	}
	return nil, policy.Missed
}

// Executed notes a call that the fork really makes. Once it has a result, that
// is the latest for its arguments.
func (c *Cassette) Executed(call *run.Call) {
	key := c.key(call.Name, call.Args)
	c.seen[key] = append(c.seen[key], call)
}

// Nearest returns the tool's recorded call whose arguments share most with args.
func (c *Cassette) Nearest(name, args string) *run.Call {
	words := func(args string) []string {
		return strings.FieldsFunc(run.Canonical(args), func(r rune) bool { return strings.ContainsRune(`{}[]",: `, r) })
	}
	wanted := map[string]bool{}
	for _, word := range words(args) {
		wanted[word] = true
	}
	var nearest *run.Call
	best := 0
	for _, call := range c.byTool[name] {
		score := 0
		for _, word := range words(call.Args) {
			if score--; wanted[word] {
				score += 2
			}
		}
		if nearest == nil || score > best {
			nearest, best = call, score
		}
	}
	return nearest
}

// Example returns any recorded call of the tool that has a function's output.
func (c *Cassette) Example(name string) *run.Call {
	at := slices.IndexFunc(c.byTool[name], func(call *run.Call) bool { return call.Output != nil && !call.Output.IsError })
	if at < 0 {
		return nil
	}
	return c.byTool[name][at]
}
