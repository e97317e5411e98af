package chat

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/openai"
)

// callList sorts streamed fragments into calls. Neither the index nor the id
// is enough for that: servers leave out, blank and repeat both.
type callList struct {
	calls   []*streamedCall
	byIndex map[int64]*streamedCall
	byID    map[string]*streamedCall
	legacy  *streamedCall
}

type streamedCall struct {
	// head is the call without its arguments.
	head  wire.Call
	args  arguments
	extra merged
	// restated is a fragment that named the call again after it was whole. Only
	// what follows it tells an echo from the start of a second such call.
	restated gjson.Result
}

func (l *callList) add(fragment gjson.Result) {
	if l.byIndex == nil {
		l.byIndex, l.byID = map[int64]*streamedCall{}, map[string]*streamedCall{}
	}
	piece, _ := readCall(fragment)
	call := l.latest(fragment, piece.ID)
	if call != nil && call.isEchoedBy(piece) {
		piece.Args = ""
	}
	if call == nil || call.isEndedBy(fragment, piece) {
		next := &streamedCall{}
		if call != nil && piece.Name == "" && call.restated.Exists() {
			head, _ := readCall(call.restated)
			next.add(call.restated, head)
		}
		call = next
		l.calls = append(l.calls, call)
	}
	call.add(fragment, piece)
	l.byID[call.head.ID] = call
	if index := fragment.Get("index"); index.Type != gjson.Null {
		l.byIndex[index.Int()] = call
	}
}

func (l *callList) addLegacy(function gjson.Result) {
	if l.legacy == nil {
		l.legacy = &streamedCall{head: wire.Call{Type: legacyCall}}
		l.calls = append(l.calls, l.legacy)
	}
	l.legacy.head.Name = cmp.Or(l.legacy.head.Name, function.Get("name").Str)
	l.legacy.args.add(openai.Args(function.Get("arguments")))
}

// latest returns the call that fragment would continue, if any.
func (l *callList) latest(fragment gjson.Result, id string) *streamedCall {
	switch index := fragment.Get("index"); {
	case index.Type != gjson.Null:
		return l.byIndex[index.Int()]
	case id != "" && l.byID[id] != nil:
		return l.byID[id]
	case len(l.calls) > 0:
		return l.calls[len(l.calls)-1]
	}
	return nil
}

// ready counts the calls that are whole before the reply has ended.
func (l *callList) ready() int {
	count := len(l.calls)
	if count > 0 && !l.calls[count-1].isWhole() {
		count--
	}
	return count
}

func (c *streamedCall) isWhole() bool { return c.args.valid && c.head.Type != customCall }

// isEchoedBy spots the servers that close a call by sending all of it again.
func (c *streamedCall) isEchoedBy(piece wire.Call) bool {
	return c.isWhole() && piece.ID != "" && piece.ID == c.head.ID && piece.Args == c.args.text.String()
}

func (c *streamedCall) isEndedBy(fragment gjson.Result, piece wire.Call) bool {
	switch {
	case piece.ID != "" && c.head.ID != "" && piece.ID != c.head.ID:
		// A new id without a name is noise from a server that mints one per chunk.
		return piece.Name != ""
	case piece.Name != "" && c.head.Name != "" && piece.Name != c.head.Name:
		continuesName := c.args.text.Len() == 0 && fragment.Get("index").Exists() && !fragment.Get("id").Exists() && !fragment.Get("type").Exists()
		return !continuesName
	}
	return c.isWhole() && strings.TrimSpace(piece.Args) != "" && (piece.Name != "" || c.restated.Exists())
}

func (c *streamedCall) add(fragment gjson.Result, piece wire.Call) {
	if c.isWhole() && piece.Name == c.head.Name {
		c.restated = fragment
	}
	if piece.Name != c.head.Name {
		c.head.Name += piece.Name
	}
	c.head.ID = cmp.Or(c.head.ID, piece.ID)
	c.head.Type = cmp.Or(c.head.Type, piece.Type)
	c.args.add(piece.Args)
	c.extra.addFields(fragment, "index", "id", "function", "custom")
}

func (c *streamedCall) part() wire.Part {
	call := c.head
	call.Args = c.args.text.String()
	var whole merged
	whole.addFields(gjson.Parse(callJSON(call)))
	whole.addFields(gjson.Parse(c.extra.json()))
	return wire.Part{Kind: wire.CallPart, Call: call, Raw: whole.json()}
}

// arguments knows whether its text is valid JSON without reading all of it
// again after every piece.
type arguments struct {
	text              strings.Builder
	valid             bool
	depth, checks     int
	inString, escaped bool
}

// maxChecks bounds the work on text that looks closed again and again, as free text does.
const maxChecks = 8

func (a *arguments) add(piece string) {
	a.text.WriteString(piece)
	for _, c := range []byte(piece) {
		switch {
		case a.escaped:
			a.escaped = false
		case c == '"':
			a.inString = !a.inString
		case a.inString:
			a.escaped = c == '\\'
		case c == '{' || c == '[':
			a.depth++
		case c == '}' || c == ']':
			a.depth--
		}
	}
	if strings.TrimSpace(piece) == "" {
		return
	}
	a.valid = false
	if a.depth == 0 && !a.inString && a.checks < maxChecks {
		a.checks++
		a.valid = json.Valid([]byte(a.text.String()))
	}
}
