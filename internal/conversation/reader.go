// Package conversation works on requests of any protocol: it compares them,
// finds which reply each continues, and puts withheld turns back. It does no I/O.
package conversation

import (
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
)

var seed = maphash.MakeSeed()

// digest is an in-memory fingerprint. It is never stored.
type digest uint64

func digestOf(text string) digest { return digest(maphash.String(seed, text)) }

func (d digest) then(next digest) digest {
	return digest(maphash.Comparable(seed, [2]digest{d, next}))
}

// Entry is an item with the normalised form of each of its parts.
type Entry struct {
	wire.Item
	facts []fact
}

// fact is a part as it is compared. An empty one does not count.
type fact struct {
	text string
	sum  digest
	// original is the text before it was normalised, and exact its digest.
	original string
	exact    digest
	// redacted says that text holds a marker in place of a secret.
	redacted bool
}

// Reader parses requests. Agents resend their history on every call, so it
// parses each item once. It is not safe for concurrent use.
type Reader struct {
	*Normaliser
	entries              map[entryKey]*Entry
	prompts, definitions map[string]string
	fitting              map[digest]bool
	cached               int
}

type entryKey struct {
	protocol run.Protocol
	raw      string
}

const maxCachedBytes = 32 << 20

// NewReader returns a reader that compares text as normaliser leaves it.
func NewReader(normaliser *Normaliser) *Reader {
	return &Reader{Normaliser: normaliser, entries: map[entryKey]*Entry{}, prompts: map[string]string{}, definitions: map[string]string{}, fitting: map[digest]bool{}}
}

// Ignore adds patterns whose matches do not count, from the next Read on.
func (r *Reader) Ignore(patterns []*regexp.Regexp) {
	r.ignore = slices.Concat(r.ignore, patterns)
	r.forget()
}

// Read parses a request.
func (r *Reader) Read(protocol wire.Protocol, path, body string) (*View, error) {
	if run.TooDeep(body) {
		return nil, fmt.Errorf("its JSON nests deeper than the limit of %d levels", run.MaxNesting)
	}
	request, err := protocol.ParseRequest(path, body)
	if err != nil {
		return nil, err
	}
	view := &View{Protocol: protocol, Path: path, Request: request, reader: r, body: body}
	view.Entries = make([]*Entry, len(request.Items))
	for i, raw := range request.Items {
		view.Entries[i] = r.entry(protocol, raw)
	}
	return view, nil
}

func (r *Reader) entriesOf(protocol wire.Protocol, items []wire.Item) []*Entry {
	entries := make([]*Entry, len(items))
	for i, item := range items {
		entries[i] = r.entry(protocol, item.Raw)
	}
	return entries
}

func (r *Reader) entry(protocol wire.Protocol, raw string) *Entry {
	if entry, ok := r.entries[entryKey{protocol.Name(), raw}]; ok {
		return entry
	}
	// The copy lets go of the whole body that raw is a part of.
	raw = strings.Clone(raw)
	entry := &Entry{Item: protocol.ParseItem(raw)}
	for _, part := range entry.Parts {
		if entry.Role == wire.FromSystem && part.Kind == wire.TextPart {
			entry.facts = append(entry.facts, newFact(r.prompt(part.Text), part.Text))
			continue
		}
		text := comparedText(part)
		entry.facts = append(entry.facts, newFact(r.Text(text), text))
	}
	r.makeRoom(len(raw))
	r.entries[entryKey{protocol.Name(), raw}] = entry
	return entry
}

func newFact(normalised, exact string) fact {
	return fact{normalised, digestOf(normalised), exact, digestOf(exact), strings.Contains(normalised, markerStart)}
}

func (r *Reader) prompt(text string) string {
	normalised, ok := r.prompts[text]
	if !ok {
		text = strings.Clone(text)
		normalised = r.Prompt(text)
		r.makeRoom(len(text))
		r.prompts[text] = normalised
	}
	return normalised
}

func (r *Reader) makeRoom(size int) {
	if r.cached += size; r.cached > maxCachedBytes {
		r.forget()
	}
}

func (r *Reader) forget() {
	clear(r.entries)
	clear(r.prompts)
	clear(r.definitions)
	clear(r.fitting)
	r.cached = 0
}

func comparedText(part wire.Part) string {
	switch part.Kind {
	case wire.TextPart:
		return part.Text
	case wire.CallPart:
		return callText(part.Call)
	case wire.ResultPart:
		if part.Result.IsError {
			return "error: " + part.Result.Text
		}
		return part.Result.Text
	case wire.MediaPart:
		return fmt.Sprintf("[%s %08x]", part.Text, uint32(digestOf(withoutMarkers(part.Raw))))
	case wire.OtherPart:
		return "[" + part.Text + "]"
	default:
		// Programs keep or drop reasoning as they like.
		return ""
	}
}

func callText(call wire.Call) string { return call.Name + " " + run.Canonical(call.Args) }

func withoutMarkers(raw string) string {
	if gjson.Get(raw, "cache_control").Exists() {
		raw, _ = sjson.Delete(raw, "cache_control")
	}
	return run.Canonical(raw)
}

func (r *Reader) definition(raw string) string {
	normalised, ok := r.definitions[raw]
	if !ok {
		normalised = r.Prompt(withoutMarkers(raw))
		r.makeRoom(len(raw))
		r.definitions[strings.Clone(raw)] = normalised
	}
	return normalised
}
