package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	quickjson "github.com/segmentio/encoding/json"

	"github.com/retake-dev/retake/internal/run"
)

const (
	// A longer text becomes a body, which rows and forks then share.
	maxInlineBytes = 256
	// textMark begins a string that stands for a body: its place, then its size.
	textMark   = "\x00"
	textFormat = textMark + "%d:%d"
)

// record is a run or a step as its row holds it. The JSON in data names each
// body by its place in bodies, so a row's needs can be read without decoding it.
type record struct {
	bodies, data []byte
}

// draft is a record whose bodies are cut and hashed but not yet stored. Making
// one needs no lock.
type draft struct {
	data   []byte
	bodies []draftBody
	stems  *stems
}

type draftBody struct {
	// origin is the caller's unsaved body, if that is what this is.
	origin *run.Body
	parts  [][]part
	root   ref
	// stem is the part of origin that comes before parts, and mark where it can grow to.
	stem stem
	mark mark
}

func newDraft[T any](value *T) (*draft, error) { return newDraftFrom(nil, value) }

func newDraftFrom[T any](known *stems, value *T) (*draft, error) {
	d := &draft{stems: known}
	data, err := json.Marshal(rewrite(rewriterWith(d.addBody, d.addText), value))
	if err != nil {
		return nil, err
	}
	d.data = compress(data)
	return d, nil
}

func (d *draft) addBody(b *run.Body) run.Body {
	switch {
	case 0 < b.Known && b.Known < len(b.Data):
		d.bodies = append(d.bodies, draftBody{origin: b, parts: append(splitText(b.Data[:b.Known]), splitText(b.Data[b.Known:])...)})
		return run.Body{ID: int64(len(d.bodies)), Size: len(b.Data)}
	case len(b.Data) > 0:
		body := draftBody{origin: b, stem: d.stems.take(b.Data)}
		body.parts, body.mark = splitAfter(b.Data, body.stem)
		d.bodies = append(d.bodies, body)
		return run.Body{ID: int64(len(d.bodies)), Size: len(b.Data)}
	case b.IsZero():
		return run.Body{}
	}
	d.bodies = append(d.bodies, draftBody{root: ref(b.ID)})
	return run.Body{ID: int64(len(d.bodies)), Size: b.Size}
}

func (d *draft) addText(text []byte) (id int64) {
	d.bodies = append(d.bodies, draftBody{parts: splitText(text)})
	return int64(len(d.bodies))
}

// rewriterWith makes a body, by add, of each text that is long or that JSON would change.
func rewriterWith(body func(*run.Body) run.Body, add func(text []byte) (id int64)) rewriter {
	text := func(text string) string {
		if len(text) <= maxInlineBytes && utf8.ValidString(text) && !strings.HasPrefix(text, textMark) {
			return text
		}
		return fmt.Sprintf(textFormat, add([]byte(text)), len(text))
	}
	// Raw JSON is kept as text, since encoding it would change its spacing.
	raw := func(raw json.RawMessage) json.RawMessage {
		if len(raw) == 0 {
			return nil
		}
		return json.RawMessage(run.JSON(text(string(raw))))
	}
	return rewriter{body, text, raw}
}

// put stores the draft's bodies and returns the record that refers to them.
func (d *draft) put(ctx context.Context, tx *transaction) (record, error) {
	if err := tx.sendDraftAhead(ctx, d); err != nil {
		return record{}, err
	}
	roots := make([]ref, len(d.bodies))
	for i := range d.bodies {
		body := &d.bodies[i]
		var err error
		switch {
		case body.parts == nil:
			err = tx.requireBody(ctx, body.root)
		case body.origin != nil && d.stems != nil:
			body.root, err = tx.putFromStem(ctx, body)
		default:
			body.root, err = tx.putBody(ctx, body.parts)
		}
		if err != nil {
			return record{}, err
		}
		roots[i] = body.root
	}
	return record{encodeRefs(roots), d.data}, nil
}

// markSaved swaps the caller's data for ids. Only a commit makes them real.
func (d *draft) markSaved() {
	for _, body := range d.bodies {
		d.stems.keep(body.stem)
		if body.origin != nil && body.origin.Data != nil {
			*body.origin = run.Body{ID: int64(body.root), Size: len(body.origin.Data)}
		}
	}
}

// decode loads a record's texts, and leaves its bodies to be read when needed.
func decode[T any](ctx context.Context, s *Store, rec record) (*T, error) {
	roots, err := decodeRefs(rec.bodies)
	if err != nil {
		return nil, err
	}
	data, err := decompress(rec.data)
	stored := new(T)
	if err == nil {
		// Opening a long run is mostly this, which takes the standard library twice as long.
		err = quickjson.Unmarshal(data, stored)
	}
	if err != nil {
		return nil, damagedf("its row is unreadable: %w", err)
	}
	l := loader{
		body: func(b run.Body) (run.Body, error) {
			if b.ID < 1 || b.ID > int64(len(roots)) {
				return run.Body{}, damagedf("its row lacks body %d", b.ID)
			}
			return run.Body{ID: int64(roots[b.ID-1]), Size: b.Size}, nil
		},
		read: func(b run.Body) ([]byte, error) { return s.read(ctx, ref(b.ID), b.Size) },
	}
	value := rewrite(l.rewriter(), stored)
	return value, l.err
}

// loader undoes what rewriterWith did to a value. It keeps its first error.
type loader struct {
	// body returns the body that the JSON names.
	body func(run.Body) (run.Body, error)
	read func(run.Body) ([]byte, error)
	err  error
}

func (l *loader) rewriter() rewriter { return rewriter{l.find, l.text, l.raw} }

func (l *loader) find(b *run.Body) run.Body {
	found, err := l.body(*b)
	l.fail(err)
	return found
}

func (l *loader) text(text string) string {
	if !strings.HasPrefix(text, textMark) {
		return text
	}
	var b run.Body
	if _, err := fmt.Sscanf(text, textFormat, &b.ID, &b.Size); err != nil {
		l.fail(damagedf("its row has a malformed text: %w", err))
	}
	data, err := l.read(l.find(&b))
	l.fail(err)
	return string(data)
}

func (l *loader) raw(raw json.RawMessage) json.RawMessage {
	var text string
	l.fail(json.Unmarshal(raw, &text))
	return json.RawMessage(l.text(text))
}

func (l *loader) fail(err error) { l.err = cmp.Or(l.err, err) }
