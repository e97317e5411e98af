package store

import (
	"bytes"
	"context"
	"fmt"

	"github.com/retake-dev/retake/internal/run"
)

// maxDepth is deeper than any tree, since each level at least halves the one below.
const maxDepth = 64

// Read returns the bytes of a body: its Data if it has any, and nil if it is
// empty. Stored bytes are checked against their hashes.
func (s *Store) Read(ctx context.Context, b run.Body) ([]byte, error) {
	if len(b.Data) > 0 || b.IsZero() {
		return b.Data, nil
	}
	data, err := s.read(ctx, ref(b.ID), b.Size)
	return data, s.explain(err)
}

func (s *Store) read(ctx context.Context, root ref, size int) ([]byte, error) {
	if err := s.fetchAhead(ctx, root, size); err != nil {
		return nil, err
	}
	data, err := s.expand(ctx, make([]byte, 0, min(max(size, 0), run.MaxBodyBytes)), root, size, 0)
	if err != nil {
		return nil, err
	}
	if len(data) != size {
		return nil, wrongSize(root, size)
	}
	return data, nil
}

// Spans returns what Read would, in parts that the caller must not change. For
// a request that goes on from one just read, it copies next to nothing.
func (s *Store) Spans(ctx context.Context, b run.Body) ([][]byte, error) {
	if len(b.Data) > 0 || ref(b.ID)&(groupBit|commaBit) != groupBit {
		data, err := s.Read(ctx, b)
		return [][]byte{data}, err
	}
	spans, err := s.spans(ctx, ref(b.ID), b.Size)
	return spans, s.explain(err)
}

func (s *Store) spans(ctx context.Context, root ref, size int) (spans [][]byte, _ error) {
	if err := s.fetchAhead(ctx, root, size); err != nil {
		return nil, err
	}
	data, err := s.piece(ctx, root.piece())
	if err != nil {
		return nil, err
	}
	members, err := decodeRefs(data)
	left := size
	for i := 0; i < len(members) && err == nil && left >= 0; i++ {
		span, cached := s.groups.get(members[i] &^ commaBit)
		if !cached {
			span, err = s.expand(ctx, nil, members[i], left, 1)
		} else if members[i]&commaBit != 0 {
			spans, left = append(spans, []byte{','}), left-1
		}
		spans, left = append(spans, span), left-len(span)
	}
	if err == nil && left != 0 {
		err = wrongSize(root, size)
	}
	return spans, err
}

func wrongSize(root ref, size int) error {
	return damagedf("body %d does not have the %d bytes that were saved", root, size)
}

// expand appends what r stands for. It stops once out is longer than size.
func (s *Store) expand(ctx context.Context, out []byte, r ref, size, depth int) ([]byte, error) {
	if depth > maxDepth {
		return nil, damagedf("piece %d is nested in itself", r.piece())
	}
	if r&commaBit != 0 {
		out = append(out, ',')
	}
	if text, ok := s.groups.get(r &^ commaBit); ok {
		return append(out, text...), nil
	}
	data, err := s.piece(ctx, r.piece())
	if err != nil {
		return nil, err
	}
	if r&groupBit == 0 {
		return append(out, data...), nil
	}
	members, err := decodeRefs(data)
	if err != nil {
		return nil, err
	}
	start := len(out)
	for _, member := range members {
		if out, err = s.expand(ctx, out, member, size, depth+1); err != nil || len(out) > size {
			return out, err
		}
	}
	// The next request holds the same inner groups.
	if depth > 0 && len(out)-start <= largestCachedGroup {
		s.groups.put(r&^commaBit, bytes.Clone(out[start:]))
	}
	return out, nil
}

// putBody stores the parts of a body and returns its root.
func (tx *transaction) putBody(ctx context.Context, sequences [][]part) (ref, error) {
	return tx.putRest(ctx, tree{}, sequences)
}

func (tx *transaction) putRest(ctx context.Context, begun tree, sequences [][]part) (ref, error) {
	whole, err := tx.grow(ctx, begun, sequences)
	if err != nil {
		return 0, err
	}
	root := whole.refs()
	if len(root) == 1 {
		return root[0], nil
	}
	return tx.putGroup(ctx, root)
}

// grow stores sequences, of which the first goes on from the tree's last.
func (tx *transaction) grow(ctx context.Context, t tree, sequences [][]part) (_ tree, err error) {
	if err := tx.sendAhead(ctx, sequences...); err != nil {
		return tree{}, err
	}
	for sequence, parts := range sequences {
		if sequence > 0 {
			t = tree{finished: t.refs()}
		}
		refs := make([]ref, len(parts))
		for i, part := range parts {
			id, err := tx.putPiece(ctx, part.hash, part.data)
			if err != nil {
				return tree{}, err
			}
			if refs[i] = refTo(id); part.afterComma {
				refs[i] |= commaBit
			}
		}
		if t.levels, err = tx.fold(ctx, t.levels, refs); err != nil {
			return tree{}, err
		}
	}
	return t, nil
}

// requireBody keeps a row from referring to a body that has been removed.
func (tx *transaction) requireBody(ctx context.Context, root ref) error {
	if tx.present[root.piece()] {
		return nil
	}
	var found int
	if err := tx.row(ctx, tx.statements.hasPiece, root.piece()).Scan(&found); err != nil {
		return err
	}
	if found == 0 {
		return fmt.Errorf("body %d is not stored here, perhaps as %w; try again", root, ErrRemoved)
	}
	return nil
}
