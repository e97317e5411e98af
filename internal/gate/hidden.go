package gate

import (
	"slices"
	"strings"

	"github.com/retake-dev/retake/internal/conversation"
	"github.com/retake-dev/retake/internal/policy"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
)

// When the gate answers all of a reply's calls, it makes the next request in
// the program's place. This file makes it the request that the program would
// have made, and says so where it cannot.

const seeAdvice = "Wrap the tool with an SDK, set PassThrough for it in Replay.Tools, or use --driver loop"

// goOn adds a wholly withheld reply to what the model has seen, and reports
// whether there is another model call to make.
func (ex *Exchange) goOn() (bool, error) {
	s := ex.gate.script
	next := s.next(ex.thread)
	if next == nil && s.From == nil {
		return false, nil
	}
	answers := make([]wire.Answer, len(ex.calls))
	for i, c := range ex.calls {
		answers[i] = *ex.splice.Answers[i]
		if err := s.checkMock(c); err != nil {
			return false, err
		}
	}
	var added []wire.Item
	if next != nil && ex.recorded != nil {
		var usersTurn bool
		var err error
		if added, usersTurn, err = ex.follow(next); usersTurn || err != nil {
			return false, err
		}
	}
	ex.splice.Withheld = slices.Concat(ex.splice.Withheld, ex.splice.Reply, ex.base.Protocol.WithAnswers(added, answers))
	ex.splice.Reply, ex.splice.Answers = nil, nil
	return true, nil
}

// follow takes over what the recorded program did between this model call and
// the next, and returns the messages that it added to the results. usersTurn
// says that it did not go on by itself, but read more input.
func (ex *Exchange) follow(next *run.Step) (added []wire.Item, usersTurn bool, err error) {
	g, tool := ex.gate, ex.calls[0].step.Call.Name
	before := ex.recordedView
	after, err := g.recordedRequest(next.Index)
	if err != nil {
		return nil, false, err
	}
	added = withoutEdits(after.Said(before), ex.inherited(next))
	text := strings.TrimSpace(wire.Text(added))
	if text != "" && strings.Contains("\n"+g.script.input+"\n", "\n"+text+"\n") {
		return nil, true, nil
	}
	if change := after.ChangesFrom(before); !change.IsZero() {
		ex.carried = append(ex.carried, change)
		if len(next.Exchange.Edits) == 0 && after.Signature() != before.Signature() && g.Replay.From != nil {
			g.warn("the recorded program changed its prompt or tools after %s, which it does not get to see now; the recorded ones are used until it is answered. %s", tool, seeAdvice)
		}
	}
	if g.Replay.From != nil && after.Calls() < before.Calls()+len(ex.calls) {
		g.warn("the recorded program shortened its history, while the model now sees all of it; --driver loop starts from the recorded request")
	}
	if text != "" && slices.ContainsFunc(ex.calls, func(c *call) bool { return c.ruling.Action == policy.Mock || c.ruling.Action == policy.Fail }) {
		g.warn("the message that the recorded program sent with the result of %s is left out, as it may repeat the old result", tool)
		return nil, false, nil
	}
	if text != "" {
		ex.thread.supplied = append(ex.thread.supplied, text)
	}
	return added, false, nil
}

// withoutEdits drops the messages that an earlier fork added. They are added
// again when its edits are adopted.
func withoutEdits(added []wire.Item, edits []run.RequestEdit) []wire.Item {
	for _, edit := range edits {
		if edit.Message != nil && !edit.Replaces && len(added) > 0 {
			added = added[:len(added)-1]
		}
	}
	return added
}

// checkSupplied stops a request whose message the model has had already, because
// the gate took a user's turn for something that the program adds to results.
func (ex *Exchange) checkSupplied() error {
	text, _, _ := ex.program.UserText()
	if ex.thread == nil || !ex.program.BeginsTurn() || !slices.Contains(ex.thread.supplied, strings.TrimSpace(text)) {
		return nil
	}
	return run.Divergedf("the program sent %q, which the history already holds: when it was recorded, it ended a turn with a tool's result, and it does not get to see that call now. %s",
		run.Clip(text, 80), seeAdvice)
}

// checkOffered stops a call that the program would not know, since it was
// offered only in a request that the gate made.
func (ex *Exchange) checkOffered(asked []wire.Call) error {
	changedTools := slices.ContainsFunc(ex.carried, func(e run.RequestEdit) bool {
		return slices.ContainsFunc(e.Set, func(f run.Field) bool { return f.Path == "tools" })
	})
	for i, c := range ex.calls {
		offered := slices.ContainsFunc(ex.program.Request.Tools, func(t wire.Tool) bool { return t.Name == asked[i].Name })
		if changedTools && !offered && c.runs(ex.gate) {
			return run.Divergedf("the program cannot run %s: it offers that tool only after an earlier call, such as a handoff, which it did not get to see. %s", asked[i].Name, seeAdvice)
		}
	}
	return nil
}

// unforced lifts a demand for a tool call from a request that Retake makes
// after that call, unless the recorded program kept it up to its last request.
func (ex *Exchange) unforced(view *conversation.View) (*conversation.View, error) {
	g := ex.gate
	ours := len(wire.Calls(ex.splice.Withheld)) > 0 || g.Replay.Loop && ex.request.Repeats == nil && !view.BeginsTurn()
	field := view.Forcing()
	if !ours || field == "" {
		return view, nil
	}
	if steps := g.Replay.Recording.Threads()[ex.thread.id]; len(steps) > 0 {
		last, err := g.Replay.Recording.Request(g.ctx, steps[len(steps)-1])
		if err != nil || !last.BeginsTurn() && last.Forcing() != "" {
			return view, err
		}
	}
	return view.Edited([]run.RequestEdit{{Set: []run.Field{{Path: field}}}})
}

// checkMock finds a mock that makes an offline replay's next request differ.
func (s *script) checkMock(c *call) error {
	if s.From != nil || s.AcceptChanges || c.ruling.Action != policy.Mock || c.ruling.found == nil {
		return nil
	}
	recorded, mocked := c.ruling.found.ModelResult().Text, c.step.Call.ModelResult().Text
	if run.Canonical(recorded) == run.Canonical(mocked) {
		return nil
	}
	return run.Divergedf("the mocked result of %s differs from step %d, so the next request would too. Use --from to see what the model makes of it.\n%s",
		c.ruling.Tool, c.recorded.Index, conversation.DiffText("recorded", "mocked", strings.TrimSpace(recorded)+"\n", mocked+"\n"))
}
