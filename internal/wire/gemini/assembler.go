package gemini

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

type assembler struct {
	root, candidate, usage rawjson.Object
	// parts has "" in the place of a call that is still growing.
	parts   []string
	text    growingText
	call    *growingCall
	callAt  int
	ready   int
	isOpen  map[int64]bool
	open    int
	blocked bool
	failure string
	ungated string
}

// growingText is a run of bare text parts, or of bare thoughts, which make one part.
type growingText struct {
	escaped   strings.Builder
	isThought bool
}

func (t *growingText) parts() []string {
	switch {
	case t.escaped.Len() == 0:
		return nil
	case t.isThought:
		return []string{`{"text":"` + t.escaped.String() + `","thought":true}`}
	}
	return []string{`{"text":"` + t.escaped.String() + `"}`}
}

// NewAssembler implements wire.Protocol.
func (Protocol) NewAssembler() wire.Assembler { return newAssembler() }

func newAssembler() *assembler { return &assembler{isOpen: map[int64]bool{}} }

func (a *assembler) Add(event wire.Event) {
	c, readable := readEvent(event)
	// Without an object in it, as with a gateway's [DONE], an event can hide no call.
	if !readable && strings.Contains(event.Raw, "{") {
		a.ungated = "the stream has an event that Retake cannot read"
	}
	a.addChunk(c)
}

func (a *assembler) addChunk(c chunk) {
	a.root.Update(gjson.Parse(rawjson.Without(c.root.Raw, "candidates", "error", "usage_metadata")))
	a.candidate.Update(gjson.Parse(rawjson.Without(c.first.Raw, "content")))
	a.usage.Update(get(c.root, "usageMetadata"))
	a.failure = cmp.Or(a.failure, c.failure)
	a.blocked = a.blocked || c.blockReason != ""
	if c.hasOtherCall {
		a.ungated = "a candidate other than the first holds a call"
	}
	for _, part := range c.parts {
		a.addPart(part)
	}
	for index, finished := range c.finished {
		a.track(index, finished)
	}
	if c.finished[0] {
		a.endCall()
	}
}

// track counts the candidates that have begun and not finished.
func (a *assembler) track(index int64, finished bool) {
	isOpen, seen := a.isOpen[index]
	switch {
	case !seen && !finished:
		a.open++
	case isOpen && finished:
		a.open--
	case seen:
		return
	}
	a.isOpen[index] = !finished
}

func (a *assembler) addPart(part string) {
	object := gjson.Parse(part)
	if call := get(object, "functionCall"); call.IsObject() {
		a.addCall(part, call)
		return
	}
	if !isBareText(part) {
		a.append(part)
		return
	}
	text, isThought := object.Get("text"), object.Get("thought").Bool()
	if text.Str != "" && isThought != a.text.isThought {
		a.append()
		a.text.isThought = isThought
	}
	a.text.escaped.WriteString(text.Raw[1 : len(text.Raw)-1])
}

// append ends the growing text, and adds parts after it.
func (a *assembler) append(parts ...string) {
	a.parts = append(append(a.parts, a.text.parts()...), parts...)
	a.text.escaped.Reset()
}

// addCall takes a whole call, or a piece of one. Only a first piece has a name.
func (a *assembler) addCall(part string, call gjson.Result) {
	if call.Get("name").Str != "" {
		a.endCall()
	}
	continues := get(call, "willContinue").Bool()
	if a.call == nil {
		if call.Raw == "{}" {
			return
		}
		if !continues && !get(call, "partialArgs").IsArray() {
			a.append(part)
			a.ready++
			return
		}
		a.append("")
		a.call, a.callAt = &growingCall{}, len(a.parts)-1
	}
	a.call.add(part, call)
	if !continues && !endsMidValue(call) {
		a.endCall()
	}
}

func endsMidValue(call gjson.Result) bool {
	partials := get(call, "partialArgs").Array()
	return len(partials) > 0 && get(partials[len(partials)-1], "willContinue").Bool()
}

func (a *assembler) endCall() {
	if a.call != nil {
		a.parts[a.callAt], a.call = a.call.raw(), nil
		a.ready++
	}
}

func (a *assembler) finished() bool {
	return a.blocked || len(a.isOpen) > 0 && a.open == 0 && a.call == nil
}

func (a *assembler) Ready() int { return a.ready }

func (a *assembler) Finished() bool { return a.finished() }

func (a *assembler) Ended() bool { return a.finished() || a.failure != "" }

func (a *assembler) Reply() *wire.Reply {
	parts := slices.DeleteFunc(slices.Concat(a.parts, a.text.parts()), func(part string) bool { return part == "" })
	a.root.Set("usageMetadata", a.usage.String())
	envelope := a.root.String()
	if len(a.isOpen) > 0 {
		envelope = rawjson.SetRaw(envelope, "candidates", "["+a.candidate.String()+"]")
	}
	reply := replyOf(envelope, parts)
	reply.Complete, reply.Error, reply.Ungated = a.finished() && a.failure == "", a.failure, a.ungated
	return reply
}
