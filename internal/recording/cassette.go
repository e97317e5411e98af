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
	// unsorted holds the calls of the tools not yet asked for, which a fork need not wait on.
	unsorted map[string][]unsortedCall
	// ahead holds the calls from the checkpoint on that are not used up.
	ahead map[callKey][]*run.Call
	// seen holds the calls of the history, then those used up or made by the fork.
	seen map[callKey][]*run.Call
	// byTool holds every call whose result is known.
	byTool map[string][]*run.Call
}

type callKey struct{ name, args string }

type unsortedCall struct {
	*run.Call
	// generation is 0 for the run itself, 1 for its parent, and so on.
	generation int
	inHistory  bool
}

// Cassette collects the results for a fork that shares the first history steps.
// A fork that ended early lacks results that its ancestors have, so those count too.
func (r *Recording) Cassette(ctx context.Context, history int) (*Cassette, error) {
	c := &Cassette{
		folders: r.Reader.Folders, unsorted: map[string][]unsortedCall{},
		ahead: map[callKey][]*run.Call{}, seen: map[callKey][]*run.Call{}, byTool: map[string][]*run.Call{},
	}
	for from, generation := r, 0; ; generation++ {
		c.collect(from.Steps, history, generation)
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

func (c *Cassette) collect(steps []run.Step, history, generation int) {
	for i, step := range steps {
		// A made-up result says nothing of the world.
		if step.Call != nil && step.Source != run.SourceBlocked && step.Source != run.SourceMocked && !step.Call.Borrowed {
			c.unsorted[step.Call.Name] = append(c.unsorted[step.Call.Name], unsortedCall{withInnerFiles(steps, i), generation, i < history})
		}
	}
}

// sort files a tool's calls by their arguments. Of an ancestor's equal calls,
// as many as its descendants made are accounted for.
func (c *Cassette) sort(name string) {
	type inRun struct {
		callKey
		generation int
	}
	counts, made := map[callKey]int{}, map[inRun]int{}
	for _, call := range c.unsorted[name] {
		key := c.key(name, call.Args)
		own := inRun{key, call.generation}
		if made[own]++; made[own] <= counts[key] {
			continue
		}
		counts[key]++
		if call.inHistory {
			c.seen[key] = append(c.seen[key], call.Call)
		} else {
			c.ahead[key] = append(c.ahead[key], call.Call)
		}
		if call.Known() {
			c.byTool[name] = append(c.byTool[name], call.Call)
		}
	}
	delete(c.unsorted, name)
}

func (c *Cassette) key(name, args string) callKey {
	return callKey{name, c.folders(run.Canonical(args))}
}

// Take returns the recorded call that stands for this one, and uses it up.
func (c *Cassette) Take(name, args string, level run.Level) (*run.Call, policy.Lookup) {
	c.sort(name)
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
	c.sort(call.Name)
	key := c.key(call.Name, call.Args)
	c.seen[key] = append(c.seen[key], call)
}

// Nearest returns the tool's recorded call whose arguments share most with args.
func (c *Cassette) Nearest(name, args string) *run.Call {
	c.sort(name)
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
	c.sort(name)
	at := slices.IndexFunc(c.byTool[name], func(call *run.Call) bool { return call.Output != nil && !call.Output.IsError })
	if at < 0 {
		return nil
	}
	return c.byTool[name][at]
}
