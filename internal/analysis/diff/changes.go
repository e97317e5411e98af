package diff

import (
	"cmp"

	"github.com/retake-dev/retake/internal/run"
)

// Part names what differs in a step.
type Part string

// The parts. The first six are of a model's request.
const (
	ModelPart    Part = "model"
	SystemPart   Part = "system"
	ToolsPart    Part = "tools"
	SettingsPart Part = "settings"
	HistoryPart  Part = "history"
	MessagePart  Part = "message"
	TextPart     Part = "text"
	CallsPart    Part = "calls"
	ArgsPart     Part = "args"
	ResultPart   Part = "result"
	OutcomePart  Part = "outcome"
)

// Change is one part in which two steps differ.
type Change struct {
	Kind Kind
	Part Part
	// Segments hold the text as it was compared, with its noise replaced.
	Segments []Segment
	// Fields is set where both sides are JSON objects or arrays.
	Fields []Field
}

type changes []Change

func (c *changes) text(kind Kind, part Part, a, b string) {
	if a != b {
		*c = append(*c, Change{Kind: kind, Part: part, Segments: Segments(a, b)})
	}
}

// value compares what may be JSON.
func (c *changes) value(kind Kind, part Part, a, b string, normalise func(string) string) {
	if a == b {
		return
	}
	if normalA, normalB := normalise(a), normalise(b); normalA != normalB {
		*c = append(*c, Change{kind, part, Segments(normalA, normalB), fields(a, b, normalise)})
	}
}

// addChanges fills in the pairs of one thread.
func (r *reader) addChanges(pairs []Pair) {
	// A difference in the setup lasts, and is told only where it begins.
	told := map[Part][2]string{}
	for i, pair := range pairs {
		switch {
		case pair.A == nil || pair.B == nil:
		case pair.A.Kind != run.ModelStep:
			pairs[i].Changes = r.callChanges(pair.A, pair.B)
		case pair.A.Retried:
			pairs[i].Changes = r.modelChanges(pair.A, pair.B)
		default:
			pairs[i].Changes = append(r.setupChanges(pair.A.setup, pair.B.setup, told), r.modelChanges(pair.A, pair.B)...)
		}
	}
}

func (r *reader) setupChanges(a, b *setup, told map[Part][2]string) (c changes) {
	if a.protocol == "" || b.protocol == "" {
		return nil
	}
	compare := func(part Part, a, b string, normalise func(string) string) {
		if now := [2]string{a, b}; told[part] != now {
			told[part] = now
			c.value(Prompt, part, a, b, normalise)
		}
	}
	asItIs := func(text string) string { return text }
	compare(ModelPart, a.model, b.model, asItIs)
	compare(SystemPart, a.system, b.system, asItIs)
	if a.protocol != b.protocol || a.toolNames != b.toolNames {
		compare(ToolsPart, a.toolNames, b.toolNames, asItIs)
	} else {
		compare(ToolsPart, a.tools, b.tools, r.normaliser.Prompt)
	}
	if a.protocol == b.protocol {
		compare(SettingsPart, a.settings, b.settings, r.normaliser.Prompt)
	}
	return c
}

func (r *reader) modelChanges(a, b *Step) (c changes) {
	c.text(Prompt, HistoryPart, a.history(), b.history())
	c.text(Prompt, MessagePart, r.text(a.input), r.text(b.input))
	c.text(Reply, OutcomePart, cmp.Or(a.ending, "answered"), cmp.Or(b.ending, "answered"))
	c.text(Reply, TextPart, r.text(a.output), r.text(b.output))
	c.text(Reply, CallsPart, a.called(), b.called())
	return c
}

func (r *reader) callChanges(a, b *Step) (c changes) {
	c.value(Arguments, ArgsPart, a.input, b.input, r.arguments)
	if !r.endAlike(a, b) {
		c.text(Result, OutcomePart, cmp.Or(a.ending, "answered"), cmp.Or(b.ending, "answered"))
	}
	c.value(Result, ResultPart, a.output, b.output, r.text)
	return c
}

// endAlike goes by the words too, as Chat Completions has no mark for an error.
func (r *reader) endAlike(a, b *Step) bool {
	return a.ending == b.ending || a.output != "" && r.text(a.output) == r.text(b.output)
}
