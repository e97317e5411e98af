package gemini

import (
	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// Join implements wire.Protocol. Thoughts and the work of hosted tools stay, and
// the calls come last, as in a Relay.
func (Protocol) Join(replies []*wire.Reply, keep []bool) *wire.Reply {
	if len(replies) == 0 {
		return &wire.Reply{}
	}
	var (
		parts []string
		total tokens
		texts textBreaks
	)
	for _, reply := range replies {
		total = total.plus(usageOf(reply))
		texts.nextReply()
		parts = append(parts, texts.withoutCalls(replyParts(reply))...)
	}
	last := replies[len(replies)-1]
	envelope := withIdentity(withUsage(envelopeOf(last), total), replies[0].ID, "")
	joined := replyOf(envelope, append(parts, keptCalls(last, keep)...))
	joined.Complete, joined.Error = last.Complete, last.Error
	return joined
}

// keptCalls hands the signature of a group to the first call that is left of
// it, because the API refuses a history in which that call has none.
func keptCalls(reply *wire.Reply, keep []bool) []string {
	calls := wire.Parts(reply.Items, wire.CallPart)
	var kept []string
	for i, call := range calls {
		if i < len(keep) && keep[i] {
			kept = append(kept, call.Raw)
		}
	}
	if len(kept) > 0 && signatureOf(kept[0]) == "" && signatureOf(calls[0].Raw) != "" {
		kept[0] = rawjson.Set(kept[0], "thoughtSignature", signatureOf(calls[0].Raw))
	}
	return kept
}

func signatureOf(part string) string { return get(gjson.Parse(part), "thoughtSignature").Str }

// textBreaks sets the text of each reply apart from the text before it.
type textBreaks struct{ sawText, due bool }

func (b *textBreaks) nextReply() { b.due = b.sawText }

// withoutCalls returns the other parts, with a blank line where one is due.
func (b *textBreaks) withoutCalls(parts []string) []string {
	var shown []string
	for _, raw := range parts {
		part, found := parsePart(raw)
		switch {
		case !found && isBareText(raw), part.Kind == wire.CallPart:
			continue
		case found && part.Kind == wire.TextPart:
			if b.due {
				raw = rawjson.Set(raw, "text", "\n\n"+part.Text)
			}
			b.sawText, b.due = true, false
		}
		shown = append(shown, raw)
	}
	return shown
}
