package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"slices"

	"github.com/retake-dev/retake/internal/run"
)

const (
	// An entry begins with the size and the checksum of the rest.
	entryHeadBytes = 8
	// A request with more new bytes goes to the database, which also finds those that have moved.
	maxNewRequestBytes = 64 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// entry is one save. It is written as a line of JSON, and then its bodies.
type entry struct {
	Number int64        `json:"number"`
	Steps  []loggedStep `json:"steps"`
	// Bodies holds their sizes. The steps name one by its place here, from -1 down.
	Bodies []int `json:"bodies,omitempty"`

	bodies [][]byte
}

// loggedStep is a step without the first Kept bytes of its request, which are those of step Base.
type loggedStep struct {
	Index int       `json:"index"`
	Base  int       `json:"base,omitempty"`
	Kept  int       `json:"kept,omitempty"`
	Step  *run.Step `json:"step"`
}

type sentRequest struct {
	thread, step int
	data         []byte
}

func requestsOf(steps []*run.Step) (sent []sentRequest) {
	for _, step := range steps {
		if step.Exchange != nil && len(step.Exchange.Request.Data) > 0 {
			sent = append(sent, sentRequest{step.Thread, step.Index, step.Exchange.Request.Data})
		}
	}
	return sent
}

// appendEntry reports false for steps that are too large for a journal.
func appendEntry(to []byte, number int64, steps []*run.Step, latest map[int]sentRequest) (_ []byte, fits bool) {
	e := entry{Number: number}
	for _, step := range steps {
		logged := withoutResent(step, latest[step.Thread])
		if step.Index < 0 || step.Index >= MaxSteps || step.Exchange != nil && len(logged.Step.Exchange.Request.Data) > maxNewRequestBytes {
			return nil, false
		}
		logged.Step = rewrite(rewriterWith(e.addBody, e.add), logged.Step)
		e.Steps = append(e.Steps, logged)
	}
	line, err := json.Marshal(e)
	size := len(line) + 1
	for _, body := range e.bodies {
		size += len(body)
	}
	if err != nil || size > maxJournalBytes {
		return nil, false
	}
	start := len(to) + entryHeadBytes
	to = slices.Grow(to, entryHeadBytes+size)[:start]
	to = append(append(to, line...), '\n')
	for _, body := range e.bodies {
		to = append(to, body...)
	}
	binary.LittleEndian.PutUint32(to[start-entryHeadBytes:], uint32(size))
	binary.LittleEndian.PutUint32(to[start-entryHeadBytes/2:], crc32.Checksum(to[start:], castagnoli))
	return to, true
}

func withoutResent(step *run.Step, base sentRequest) loggedStep {
	logged := loggedStep{Index: step.Index, Step: step}
	if step.Exchange != nil {
		logged.Kept = sharedStart(base.data, step.Exchange.Request.Data)
	}
	if logged.Kept > 0 {
		logged.Base, logged.Step = base.step, new(*step)
		logged.Step.Exchange = new(*step.Exchange)
		logged.Step.Exchange.Request = run.NewBody(step.Exchange.Request.Data[logged.Kept:])
	}
	return logged
}

// sharedStart counts the leading bytes in which a and b are equal.
func sharedStart(a, b []byte) (shared int) {
	for block := 16 << 10; block > 0; block /= 4 {
		for shared+block <= min(len(a), len(b)) && bytes.Equal(a[shared:shared+block], b[shared:shared+block]) {
			shared += block
		}
	}
	return shared
}

func (e *entry) add(body []byte) (id int64) {
	e.bodies, e.Bodies = append(e.bodies, body), append(e.Bodies, len(body))
	return -int64(len(e.bodies))
}

func (e *entry) addBody(b *run.Body) run.Body {
	if len(b.Data) == 0 {
		return run.Body{ID: b.ID, Size: b.Size}
	}
	return run.Body{ID: e.add(b.Data), Size: len(b.Data)}
}

// readEntries returns a journal's entries, up to the first that is not whole.
// That one is garbled unless it is only cut short, as by the death of its writer.
func readEntries(data []byte) (entries []entry, garbled bool) {
	for len(data) >= entryHeadBytes {
		size, sum := binary.LittleEndian.Uint32(data), binary.LittleEndian.Uint32(data[entryHeadBytes/2:])
		if data = data[entryHeadBytes:]; int64(size) > int64(len(data)) {
			return entries, size > maxJournalBytes
		}
		if crc32.Checksum(data[:size], castagnoli) != sum {
			return entries, true
		}
		e, ok := parseEntry(data[:size])
		// A reader can meet the file as it is emptied and filled again.
		if !ok || len(entries) > 0 && e.Number != entries[len(entries)-1].Number+1 {
			return entries, !ok
		}
		entries, data = append(entries, e), data[size:]
	}
	return entries, false
}

func parseEntry(data []byte) (e entry, ok bool) {
	line, data, _ := bytes.Cut(data, []byte{'\n'})
	if json.Unmarshal(line, &e) != nil {
		return e, false
	}
	for _, size := range e.Bodies {
		if size < 0 || size > len(data) {
			return e, false
		}
		e.bodies, data = append(e.bodies, data[:size:size]), data[size:]
	}
	l := loader{body: e.body, read: func(b run.Body) ([]byte, error) { return b.Data, nil }}
	for i, logged := range e.Steps {
		if logged.Step == nil || logged.Index < 0 || logged.Index >= MaxSteps || logged.Kept < 0 || logged.Kept > 0 && logged.Step.Exchange == nil {
			return e, false
		}
		e.Steps[i].Step = rewrite(l.rewriter(), logged.Step)
		e.Steps[i].Step.Index = logged.Index
	}
	return e, l.err == nil
}

func (e *entry) body(b run.Body) (run.Body, error) {
	switch {
	case b.ID >= 0:
		return b, nil
	case b.ID < -int64(len(e.bodies)):
		return run.Body{}, damagedf("an entry lacks body %d", b.ID)
	}
	return run.NewBody(e.bodies[-b.ID-1]), nil
}
