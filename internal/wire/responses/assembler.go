package responses

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/openai"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

const strayCall = "the stream holds a piece of a tool call outside of any call"

// NewAssembler implements [wire.Protocol].
func (Protocol) NewAssembler() wire.Assembler { return newAssembler() }

func newAssembler() *assembler {
	return &assembler{byIndex: map[int64]*slot{}, byID: map[string]*slot{}}
}

type assembler struct {
	response gjson.Result
	slots    []*slot
	byIndex  map[int64]*slot
	byID     map[string]*slot
	// ready counts the whole calls among slots[:counted].
	ready, counted int

	failure, ungated  string
	ended, background bool
}

func (a *assembler) Add(event wire.Event) { a.add(readEvent(event)) }

// readEvent takes an event's type from its name where its data has none.
func readEvent(event wire.Event) openai.Payload {
	payload := openai.ReadEvent(event)
	if payload.Data.Exists() && event.Name != "" && !payload.Data.Get("type").Exists() {
		payload.Data = gjson.Parse(rawjson.Set(payload.Data.Raw, "type", event.Name))
	}
	return payload
}

// add returns the item that the event belongs to, if any, and whether the
// event shows a call or leads to one.
func (a *assembler) add(payload openai.Payload) (target *slot, sensitive bool) {
	a.failure = cmp.Or(a.failure, payload.Error)
	if payload.Unreadable {
		a.ungated = openai.Unreadable
		return nil, true
	}
	data := payload.Data
	kind := data.Get("type").Str
	switch item := data.Get("item"); {
	case data.Get("response").IsObject():
		return nil, a.addResponse(kind, data.Get("response"))
	case item.IsObject():
		target = a.addItem(kind, data, item)
	default:
		target = a.addDelta(kind, data)
		looksLikeCall := isArgumentEvent(kind) || data.Get("call_id").Exists()
		if looksLikeCall && (target == nil || target.kind == messageItem || target.kind == reasoningItem) {
			a.ungated = strayCall
			return nil, true
		}
	}
	return target, target != nil && (target.call || target.maybeCall)
}

func isArgumentEvent(kind string) bool {
	name := strings.TrimPrefix(kind, "response.")
	for callType := range callKinds {
		if strings.HasPrefix(name, callType) {
			return true
		}
	}
	return false
}

func (a *assembler) addResponse(kind string, response gjson.Result) (sensitive bool) {
	if a.ended {
		return true
	}
	a.response = response
	a.background = a.background || response.Get("background").Bool() || response.Get("status").Str == queued
	output := response.Get("output").Array()
	switch kind {
	case failedEvent, "response.cancelled":
		a.failure = cmp.Or(a.failure, replyIn(response).Error, "the response failed")
		fallthrough
	case "response.completed", "response.incomplete", "response.done":
		a.ended = true
		a.failure = cmp.Or(a.failure, replyIn(response).Error)
		a.reconcile(output)
		return true
	}
	for _, item := range output {
		sensitive = sensitive || isCall(item) || mayBeCall(item)
	}
	return sensitive || a.background
}

func (a *assembler) addItem(kind string, data, item gjson.Result) *slot {
	target := a.find(data, item.Get("id").Str)
	if kind == itemAddedEvent || target == nil || !target.canBe(item) {
		target = a.open(data, item)
	}
	if kind == itemDoneEvent {
		target.finish(item)
	} else {
		target.set(item)
	}
	return target
}

func (a *assembler) addDelta(kind string, data gjson.Result) *slot {
	target := a.find(data, data.Get("item_id").Str)
	if target == nil && kind == "response.output_text.delta" {
		target = a.open(data, gjson.Parse(assistantMessage(data.Get("item_id").Str)))
	}
	if target == nil || isArgumentEvent(kind) && !target.call {
		return target
	}
	switch kind {
	case "response.function_call_arguments.done", "response.custom_tool_call_input.done":
		if args := cmp.Or(data.Get("arguments").Str, data.Get("input").Str); args != "" {
			target.streamed.Reset()
			target.streamed.WriteString(args)
		}
		target.whole = true
	case "response.output_text.delta", "response.refusal.delta", "response.reasoning_summary_text.delta",
		"response.function_call_arguments.delta", "response.custom_tool_call_input.delta":
		target.streamed.WriteString(data.Get("delta").Str)
	}
	return target
}

// find prefers an open item with the id, since some servers give all items one
// index, and else goes by index, since others give all items one id.
func (a *assembler) find(data gjson.Result, id string) *slot {
	named := a.byID[id]
	switch index := data.Get("output_index"); {
	case named != nil && (!named.done || !index.Exists()):
		return named
	case index.Exists():
		return a.byIndex[index.Int()]
	case len(a.slots) > 0 && !a.slots[len(a.slots)-1].done:
		return a.slots[len(a.slots)-1]
	}
	return nil
}

func (a *assembler) open(data, item gjson.Result) *slot {
	opened := &slot{}
	opened.set(item)
	a.slots = append(a.slots, opened)
	if index := data.Get("output_index"); index.Exists() {
		a.byIndex[index.Int()] = opened
	}
	if id := item.Get("id").Str; a.byID[id] != nil && !a.byID[id].done {
		delete(a.byID, id) // Two open items share it.
	} else if id != "" {
		a.byID[id] = opened
	}
	return opened
}

// reconcile adds what only the final output holds. Some clients act on the
// streamed items and others on that output, which may be empty, so both count.
func (a *assembler) reconcile(output []gjson.Result) {
	unmatched := map[string][]*slot{}
	for _, streamed := range a.slots {
		key := identity(gjson.Parse(streamed.raw))
		unmatched[key] = append(unmatched[key], streamed)
	}
	var inOrder, added []*slot
	for _, item := range output {
		match, key := &slot{}, identity(item)
		if candidates := unmatched[key]; len(candidates) > 0 {
			match, unmatched[key] = candidates[0], candidates[1:]
		} else {
			added = append(added, match)
		}
		if !match.done {
			match.set(item)
			match.whole = match.whole || item.Get("status").Str == completed
			match.done = a.failure == ""
		}
		inOrder = append(inOrder, match)
	}
	a.slots = append(a.slots, added...)
	if len(inOrder) == len(a.slots) {
		a.slots = inOrder
	}
	a.ready, a.counted = 0, 0
}

func (a *assembler) complete() bool { return a.ended && a.failure == "" }

func (a *assembler) Ready() int {
	for ; a.counted < len(a.slots); a.counted++ {
		if next := a.slots[a.counted]; next.call {
			if !next.whole && !a.complete() {
				break
			}
			a.ready++
		}
	}
	return a.ready
}

func (a *assembler) Finished() bool { return a.ended }

func (a *assembler) Ended() bool { return a.ended || a.failure != "" }

func (a *assembler) Reply() *wire.Reply {
	reply := replyIn(a.response)
	reply.Complete, reply.Error, reply.Ungated = a.complete(), a.failure, a.ungated
	if !a.ended {
		reply.StopReason = ""
		if a.background {
			reply.Ungated = inBackground
		}
	}
	for _, streamed := range a.slots {
		addItem(reply, streamed.item(), streamed.whole)
	}
	return reply
}
