package anthropic

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

type assembler struct {
	message, usage rawjson.Object
	blocks, calls  []*growingBlock
	byIndex        map[int64]*growingBlock
	ready          int
	stopped        bool
	failure        string
	ungated        string
}

// NewAssembler implements wire.Protocol.
func (Protocol) NewAssembler() wire.Assembler {
	return &assembler{byIndex: map[int64]*growingBlock{}}
}

func (a *assembler) Add(event wire.Event) {
	kind, data := readEvent(event)
	switch kind {
	case messageStart:
		message := data.Get("message")
		a.message.Update(message)
		a.usage.Update(message.Get("usage"))
		// A call made from the provider's code execution arrives whole, right here.
		for _, block := range rawjson.Elements(message.Get("content")) {
			a.begin(block).stopped = true
		}
	case blockStart:
		a.byIndex[data.Get("index").Int()] = a.begin(data.Get("content_block").Raw)
	case blockDelta:
		if block := a.byIndex[data.Get("index").Int()]; block != nil {
			block.add(data.Get("delta"))
		} else if data.Get("delta.partial_json").Exists() {
			a.ungated = "the stream has arguments for a call that it never began"
		}
	case blockStop:
		if block := a.byIndex[data.Get("index").Int()]; block != nil {
			block.stopped = true
		}
	case messageDelta:
		a.message.Update(gjson.Parse(rawjson.Without(data.Raw, "type", "delta", "usage")))
		a.message.Update(data.Get("delta"))
		a.usage.Update(data.Get("usage"))
	case messageStop:
		a.stopped = true
	case errorEvent:
		a.failure = cmp.Or(a.failure, errorMessage(data), event.Data, "the provider sent an error")
	case unreadable:
		// Without an object in it, as with a gateway's [DONE], it can hide no call.
		if strings.Contains(event.Raw, "{") {
			a.ungated = "the stream has an event that Retake cannot read"
		}
	}
}

func (a *assembler) begin(raw string) *growingBlock {
	block := &growingBlock{start: raw, isCall: isCall(raw)}
	a.blocks = append(a.blocks, block)
	if block.isCall {
		a.calls = append(a.calls, block)
	}
	return block
}

// isWhole also holds for a block that a finished message never stopped.
func (a *assembler) isWhole(block *growingBlock) bool { return block.stopped || a.stopped }

func (a *assembler) Ready() int {
	for a.ready < len(a.calls) && a.isWhole(a.calls[a.ready]) {
		a.ready++
	}
	return a.ready
}

func (a *assembler) Finished() bool { return a.stopped }

func (a *assembler) Ended() bool { return a.stopped || a.failure != "" }

func (a *assembler) Reply() *wire.Reply {
	var blocks []string
	for _, block := range a.blocks {
		if !block.isCall || a.isWhole(block) {
			blocks = append(blocks, block.raw())
		}
	}
	a.message.Set("usage", a.usage.String())
	reply := replyOf(rawjson.Without(a.message.String(), "content"), blocks)
	reply.Complete, reply.Error, reply.Ungated = a.stopped && a.failure == "", a.failure, a.ungated
	return reply
}
