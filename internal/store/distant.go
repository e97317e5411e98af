package store

import (
	"context"
	"slices"
)

// A distant database costs a round trip for each statement. The functions here
// fill the caches in batches, ahead of the code that goes piece by piece.

const (
	batchPieces = 4096
	batchSteps  = 64
	sentBytes   = 8 << 20
	// Above askFirstBytes, asking which pieces are new is cheaper than sending all.
	askFirstBytes = 64 << 10
)

// sendAhead stores the parts whose ids are not cached.
func (tx *transaction) sendAhead(ctx context.Context, sequences ...[]part) error {
	if tx.pool == nil {
		return nil
	}
	var batch []part
	size, seen := 0, map[hash]bool{}
	for _, parts := range sequences {
		for _, p := range parts {
			if _, known := tx.ids.get(p.hash); known || seen[p.hash] || len(p.data) == 0 {
				continue
			}
			batch, size, seen[p.hash] = append(batch, p), size+len(p.data), true
			if len(batch) == batchPieces || size >= sentBytes {
				if err := tx.sendNew(ctx, batch, size); err != nil {
					return err
				}
				batch, size = nil, 0
			}
		}
	}
	return tx.sendNew(ctx, batch, size)
}

// sendDraftAhead stores the parts of a draft's new bodies, and looks for its others.
func (tx *transaction) sendDraftAhead(ctx context.Context, d *draft) error {
	if tx.pool == nil {
		return nil
	}
	var sequences [][]part
	var saved []int64
	for _, body := range d.bodies {
		if sequences = append(sequences, body.parts...); body.parts == nil {
			saved = append(saved, body.root.piece())
		}
	}
	if len(saved) > 0 {
		found, err := selectAll(ctx, tx.pool, pieceIDField, `SELECT id FROM pieces WHERE id = ANY($1)`, saved)
		if err != nil {
			return err
		}
		for _, id := range found {
			tx.present[id] = true
		}
	}
	return tx.sendAhead(ctx, sequences...)
}

func pieceIDField(id *int64) []any { return []any{id} }

// sendGroupsAhead stores the finished groups that refs consist of.
func (tx *transaction) sendGroupsAhead(ctx context.Context, refs []ref) error {
	if tx.pool == nil {
		return nil
	}
	var groups []part
	for length := groupLength(refs); length > 0; length = groupLength(refs) {
		data := encodeRefs(refs[:length])
		groups, refs = append(groups, part{data: data, hash: hashOf(data)}), refs[length:]
	}
	return tx.sendAhead(ctx, groups)
}

func (tx *transaction) sendNew(ctx context.Context, parts []part, size int) error {
	if size > askFirstBytes {
		type found struct {
			id  int64
			sum []byte
		}
		rows, err := selectAll(ctx, tx.pool, func(f *found) []any { return []any{&f.id, &f.sum} },
			`SELECT id, hash FROM pieces WHERE hash = ANY($1)`, hashesOf(parts))
		if err != nil {
			return err
		}
		for _, row := range rows {
			tx.ids.put(hash(row.sum), row.id)
		}
		parts = slices.DeleteFunc(parts, func(p part) bool { _, known := tx.ids.get(p.hash); return known })
	}
	if len(parts) == 0 {
		return nil
	}
	_, err := tx.send(ctx, parts...)
	return err
}

// send stores parts beside the transaction, not in it, so that a writer of an
// equal piece never waits for this one's commit. It returns the first one's id.
func (tx *transaction) send(ctx context.Context, parts ...part) (int64, error) {
	contents := make([][]byte, len(parts))
	for i, p := range parts {
		contents[i] = compressIfSmaller(p.data)
	}
	ids, err := selectAll(ctx, tx.pool, pieceIDField, `SELECT put_pieces($1, $2)`, hashesOf(parts), contents)
	if err != nil {
		return 0, err
	}
	for i, id := range ids {
		tx.ids.put(parts[i].hash, id)
	}
	return ids[0], nil
}

func hashesOf(parts []part) [][]byte {
	hashes := make([][]byte, len(parts))
	for i := range parts {
		hashes[i] = parts[i].hash[:]
	}
	return hashes
}
