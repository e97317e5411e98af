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

// fetchAhead caches the pieces under roots, a level at a time, until the cache
// would drop the first of them. Reading reports whatever is missing or damaged.
func (s *Store) fetchAhead(ctx context.Context, roots ...ref) error {
	if !s.distant {
		return nil
	}
	room, seen := cachedBytes/2, map[int64]bool{}
	for level := roots; len(level) > 0 && room > 0; {
		if err := s.fetch(ctx, level, &room); err != nil {
			return err
		}
		var below []ref
		for _, r := range level {
			if r&groupBit != 0 && !seen[r.piece()] {
				data, _ := s.pieces.get(r.piece())
				members, _ := decodeRefs(data)
				below, seen[r.piece()] = append(below, members...), true
			}
		}
		level = below
	}
	return nil
}

// fetchRowsAhead caches, at every batchSteps-th row, the first piece of each body
// of the rows to come. That is the whole of most texts, replies and tool results.
func (s *Store) fetchRowsAhead(ctx context.Context, rows []stepRow, next int) error {
	if !s.distant || next%batchSteps != 0 {
		return nil
	}
	var roots []ref
	for _, row := range rows[next:min(next+batchSteps, len(rows))] {
		bodies, _ := decodeRefs(row.bodies)
		roots = append(roots, bodies...)
	}
	return s.fetch(ctx, roots, new(cachedBytes/8))
}

// fetch caches pieces, and takes their weight from room.
func (s *Store) fetch(ctx context.Context, refs []ref, room *int) error {
	var ids []int64
	for _, r := range refs {
		if _, cached := s.pieces.get(r.piece()); !cached {
			ids = append(ids, r.piece())
		}
	}
	if len(ids) == 0 {
		return nil
	}
	type stored struct {
		id        int64
		sum, data []byte
	}
	rows, err := selectAll(ctx, s.db, func(p *stored) []any { return []any{&p.id, &p.sum, &p.data} },
		`SELECT id, hash, data FROM (SELECT *, sum(length(data)) OVER (ORDER BY id) AS total FROM pieces WHERE id = ANY($1)) AS wanted
		WHERE total <= $2`, ids, *room)
	for _, row := range rows {
		if *room <= 0 {
			break
		}
		data, err := decompress(row.data)
		if sum := hashOf(data); err == nil && slices.Equal(sum[:], row.sum) {
			s.pieces.put(row.id, data)
			*room -= pieceWeight(data)
		}
	}
	return err
}
