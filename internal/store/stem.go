package store

import (
	"bytes"
	"context"
	"slices"
	"sync"
)

const (
	// A stem ends this many elements before its array does, as agents change
	// their last messages: a cache marker moves on, a reminder is dropped.
	looseElements = 6
	minStemBytes  = 4 << 10
	maxStems      = 256
	allStemBytes  = 16 << 20
)

// stem is the beginning of a stored body, up to an element of its longest
// array. A body that begins alike is cut, hashed and folded only from there on,
// and gets the root that it would have got anyway.
type stem struct {
	text   []byte
	pieces int
	tree   tree
	// epoch is that of the id cache when the tree was made.
	epoch int
}

// stems holds those of the latest bodies, oldest first. A nil one holds none.
type stems struct {
	mu  sync.Mutex
	all []stem
}

// take removes and returns a stem from which body goes on, or the zero one.
func (s *stems) take(body []byte) stem {
	if s == nil {
		return stem{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, found := range slices.Backward(s.all) {
		if end := len(found.text); end < len(body) && body[end] == ',' && bytes.Equal(body[:end], found.text) {
			s.all = slices.Delete(s.all, i, i+1)
			return found
		}
	}
	return stem{}
}

// keep adds a stem whose pieces are written. A rollback outdates it, by its epoch.
func (s *stems) keep(kept stem) {
	if s == nil || len(kept.text) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.all = append(s.all, kept)
	size := 0
	for i, held := range slices.Backward(s.all) {
		if size += cap(held.text); size > allStemBytes || len(s.all)-i > maxStems {
			s.all = slices.Delete(s.all, 0, i+1)
			return
		}
	}
}

// putFromStem stores a body whose parts are those after its stem, and moves the stem on.
func (tx *transaction) putFromStem(ctx context.Context, body *draftBody) (ref, error) {
	data := body.origin.Data
	if len(body.stem.text) > 0 && body.stem.epoch != tx.ids.epoch() {
		body.stem = stem{}
		body.parts, body.mark = splitAfter(data, body.stem)
	}
	grown, rest := body.stem.tree, body.parts
	if m := body.mark; m.end >= minStemBytes && m.end <= allStemBytes/2 {
		var err error
		if grown, err = tx.grow(ctx, grown, append(rest[:m.sequence:m.sequence], rest[m.sequence][:m.parts])); err != nil {
			return 0, err
		}
		rest = slices.Concat([][]part{rest[m.sequence][m.parts:]}, rest[m.sequence+1:])
		body.stem = stem{append(body.stem.text, data[len(body.stem.text):m.end]...), m.pieces, grown, tx.ids.epoch()}
	}
	return tx.putRest(ctx, grown, rest)
}
