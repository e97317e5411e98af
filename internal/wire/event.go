package wire

import (
	"bytes"
	"strings"
)

// Event is one block of a server-sent stream. Unlike in SSE libraries, comments
// are events too and Raw is kept, so that a stream can be passed on exactly.
type Event struct {
	// Raw includes the blank line that ends the block.
	Raw  string
	Name string
	Data string
}

// NewEvent returns an event with the given name, which may be empty, and data.
func NewEvent(name, data string) Event {
	raw := "data: " + strings.ReplaceAll(strings.ReplaceAll(data, "\r", ""), "\n", "\ndata: ") + "\n\n"
	if name != "" {
		raw = "event: " + name + "\n" + raw
	}
	return Event{Raw: raw, Name: name, Data: data}
}

// Splitter cuts a stream into events as its bytes arrive.
type Splitter struct {
	pending  []byte
	midLine  bool
	sawCR    bool
	hasLines bool
}

// Write takes the next bytes and returns the events that they complete.
func (s *Splitter) Write(chunk []byte) []Event {
	events := make([]Event, 0, bytes.Count(chunk, []byte("\n"))/2)
	start, hasCR := 0, bytes.IndexByte(chunk, '\r') >= 0
	for i := 0; i < len(chunk); i++ {
		c, afterCR := chunk[i], s.sawCR
		s.sawCR = c == '\r'
		switch {
		case c == '\n' && afterCR:
		case c != '\n' && c != '\r':
			s.midLine, s.hasLines = true, true
			if !hasCR {
				line, _, _ := bytes.Cut(chunk[i:], []byte{'\n'})
				i += len(line) - 1
			}
		case s.midLine:
			s.midLine = false
		case s.hasLines:
			if c == '\r' && i+1 < len(chunk) && chunk[i+1] == '\n' {
				i++
				s.sawCR = false
			}
			events = append(events, parseEvent(string(s.pending)+string(chunk[start:i+1])))
			s.pending, s.hasLines, start = s.pending[:0], false, i+1
		}
	}
	s.pending = append(s.pending, chunk[start:]...)
	return events
}

// Close returns what is left when the stream ends. Many clients act on a last
// event that lacks its blank line, so it counts as one.
func (s *Splitter) Close() []Event {
	if len(s.pending) == 0 {
		return nil
	}
	last := parseEvent(string(s.pending))
	*s = Splitter{}
	return []Event{last}
}

// Events cuts a whole stream into events. Their Raw fields add up to stream.
func Events(stream string) []Event {
	var splitter Splitter
	return append(splitter.Write([]byte(stream)), splitter.Close()...)
}

func parseEvent(raw string) Event {
	event := Event{Raw: raw}
	data := make([]string, 0, 1)
	for line := range strings.SplitSeq(strings.ReplaceAll(strings.TrimPrefix(raw, "\ufeff"), "\r", "\n"), "\n") {
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch field {
		case "event":
			event.Name = value
		case "data":
			data = append(data, value)
		}
	}
	event.Data = strings.Join(data, "\n")
	return event
}
