// Package diff aligns two runs by content, and finds where they part.
package diff

import (
	"context"
	"regexp"
	"slices"

	"github.com/retake-dev/retake/internal/policy"
	"github.com/retake-dev/retake/internal/recording"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/store"
)

// Kind says in what two steps differ.
type Kind string

// The kinds of difference.
const (
	Prompt    Kind = "prompt"
	Reply     Kind = "reply"
	Arguments Kind = "arguments"
	Result    Kind = "result"
	// Tool is for two writes at one place that call different tools.
	Tool  Kind = "tool"
	OnlyA Kind = "only_a"
	OnlyB Kind = "only_b"
)

// Pair is two steps that stand for each other. One is nil if only one run has the step.
type Pair struct {
	A, B    *Step
	Changes []Change
}

// Kind returns the pair's first difference, or nothing if it has none.
func (p Pair) Kind() Kind {
	switch {
	case p.B == nil:
		return OnlyA
	case p.A == nil:
		return OnlyB
	case len(p.Changes) > 0:
		return p.Changes[0].Kind
	}
	return ""
}

// Either returns A's step, or B's if A has none.
func (p Pair) Either() *Step {
	if p.A != nil {
		return p.A
	}
	return p.B
}

// Parting is a place where the runs differ.
type Parting struct {
	// A and B are nil where a run has nothing more to set against the other's step.
	Pair
	Kind Kind
	// Row is the first of the comparison's pairs that holds one of the steps.
	Row int
}

// Comparison is two runs, aligned.
type Comparison struct {
	Pairs []Pair
	// First is nil if the runs differ in nothing but failed attempts that were retried.
	First *Parting
	// FirstWrite is the first write that differs. If none does, it is the first
	// differing call of an undeclared tool, or nil.
	FirstWrite *Parting
	// Undeclared names the tools that were called and have no level.
	Undeclared []string
}

// Compare aligns two runs. Tools have the levels that rules give them, and the
// matches of ignore are no difference.
func Compare(ctx context.Context, st *store.Store, a, b *recording.Recording, rules *policy.Rules, ignore []*regexp.Regexp) (*Comparison, error) {
	reader := newReader(st, rules, ignore, a, b)
	stepsA, stepsB := reader.steps(ctx, a), reader.steps(ctx, b)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var aligned [][]Pair
	lanes := pairThreads(stepsA, stepsB)
	for _, lane := range lanes {
		pairs := inStepOrder(align(lane.a, lane.b))
		reader.addChanges(pairs)
		aligned = append(aligned, pairs)
	}
	c := &Comparison{Pairs: interleave(aligned)}
	c.First = firstDivergence(c.Pairs)
	if c.FirstWrite = reader.firstCall(c.Pairs, lanes, run.Level.IsWrite); c.FirstWrite == nil {
		c.FirstWrite = reader.firstCall(c.Pairs, lanes, func(level run.Level) bool { return level == run.Undeclared })
	}
	for _, step := range slices.Concat(stepsA, stepsB) {
		if step.Call != nil && step.Level == run.Undeclared {
			c.Undeclared = append(c.Undeclared, step.Call.Name)
		}
	}
	slices.Sort(c.Undeclared)
	c.Undeclared = slices.Compact(c.Undeclared)
	return c, nil
}

func firstDivergence(pairs []Pair) *Parting {
	row := slices.IndexFunc(pairs, func(p Pair) bool { return p.Kind() != "" && !p.Either().Retried })
	if row < 0 {
		return nil
	}
	first := &Parting{Pair: pairs[row], Kind: pairs[row].Kind(), Row: row}
	// The run that lacks the step is at its next one.
	for _, later := range pairs[row:] {
		if first.A == nil {
			first.A = later.A
		}
		if first.B == nil {
			first.B = later.B
		}
	}
	return first
}

// firstCall holds the wanted calls of each thread against each other in order,
// whatever was said or read between them.
func (r *reader) firstCall(pairs []Pair, lanes []lane, wanted func(run.Level) bool) (first *Parting) {
	rows := map[*Step]int{nil: len(pairs)}
	for row, pair := range pairs {
		for _, step := range []*Step{pair.A, pair.B} {
			if step != nil {
				rows[step] = row
			}
		}
	}
	calls := func(steps []*Step) []*Step {
		// The nil stands for the end.
		return append(slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return s.Call == nil || !wanted(s.Level) }), nil)
	}
	for _, lane := range lanes {
		a, b := calls(lane.a), calls(lane.b)
		// Results often hold a fresh id, so only how the call ended counts.
		for a[0] != nil && b[0] != nil && a[0].key == b[0].key && r.endAlike(a[0], b[0]) {
			a, b = a[1:], b[1:]
		}
		if row := min(rows[a[0]], rows[b[0]]); row < len(pairs) && (first == nil || row < first.Row) {
			first = &Parting{Pair: Pair{A: a[0], B: b[0]}, Row: row}
		}
	}
	switch {
	case first == nil:
		return nil
	case first.A != nil && first.B != nil && first.A.name != first.B.name:
		first.Kind = Tool
		return first
	case first.A != nil && first.B != nil:
		first.Changes = r.callChanges(first.A, first.B)
	}
	first.Kind = first.Pair.Kind()
	return first
}
