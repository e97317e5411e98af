package wire

import (
	"strings"

	"github.com/retake-dev/retake/internal/run"
)

// Reply is what a model answered.
type Reply struct {
	ID    string
	Model string
	// Items is the assistant's turn in the form that the next request must send
	// back, with reasoning and signatures unchanged.
	Items []Item
	Usage run.Usage
	// StopReason is the provider's own word.
	StopReason string
	// Truncated says that the model ran into its output limit.
	Truncated bool
	// Complete is false for an error, and for a stream that ended too early.
	Complete bool
	// Error is the message of an error body or an error event.
	Error string
	// Ungated says why the reply may hold a call that Items does not show, such
	// as a call in a second choice. A replay does not hand such a reply on.
	Ungated string
	// Envelope is the protocol's own JSON around the items, kept for Encode.
	Envelope string
}

// IsEventStream reports whether a content type is server-sent events.
func IsEventStream(contentType string) bool {
	return strings.HasPrefix(strings.ToLower(strings.TrimSpace(contentType)), "text/event-stream")
}

// IsStream reports whether a whole reply is a stream of events. It goes by the
// body, since some servers label their streams wrongly.
func IsStream(body string) bool {
	start := strings.TrimLeft(body, "\ufeff \t\r\n")
	for _, field := range []string{"data:", "event:", "id:", "retry:", ":"} {
		if strings.HasPrefix(start, field) {
			return true
		}
	}
	return false
}

// ReadReply reads a whole reply, streamed or not.
func ReadReply(protocol Protocol, body string) *Reply {
	if !IsStream(body) {
		return protocol.ParseReply(body)
	}
	return Assemble(protocol, body).Reply()
}

// Assemble returns an assembler that has had all the events of a stream.
func Assemble(protocol Protocol, stream string) Assembler {
	assembler := protocol.NewAssembler()
	for _, event := range Events(stream) {
		assembler.Add(event)
	}
	return assembler
}
