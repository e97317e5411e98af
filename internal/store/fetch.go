package store

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/retake-dev/retake/internal/parallel"
	"github.com/retake-dev/retake/internal/run"
)

// A local database is asked for many pieces at once only when that pays.
const (
	leastFetchedBytes  = 64 << 10
	leastFetchedPieces = 16
)

type pieceRow struct {
	id        int64
	sum, data []byte
}

func (p *pieceRow) fields() []any { return []any{&p.id, &p.sum, &p.data} }

// fetched names pieces that were read when the store had a generation. A fork
// saves the history that it has just read, and need not look each piece up again.
type fetched struct {
	generation int64
	pieces     []pieceRow
}

// fetchAhead caches the pieces of a body, a level at a time, until the cache
// would drop the first of them. Reading reports whatever is missing or damaged.
func (s *Store) fetchAhead(ctx context.Context, root ref, size int) error {
	room, seen := cachedBytes/2, map[int64]bool{}
	if !s.distant && (size < leastFetchedBytes || size > room) {
		return nil
	}
	for level := []ref{root}; len(level) > 0 && room > 0; {
		if err := s.fetch(ctx, level, &room); err != nil {
			return err
		}
		var below []ref
		for _, r := range level {
			if r&groupBit == 0 || seen[r.piece()] {
				continue
			}
			if _, expanded := s.groups.get(r &^ commaBit); !expanded {
				data, _ := s.piece(ctx, r.piece())
				members, _ := decodeRefs(data)
				below, seen[r.piece()] = append(below, members...), true
			}
		}
		level = below
	}
	return nil
}

// fetchRowsAhead caches the first piece of each body of some steps. That is the
// whole of most texts, replies and tool results.
func (s *Store) fetchRowsAhead(ctx context.Context, rows []stepRow) error {
	if !s.distant {
		return nil
	}
	var roots []ref
	for _, row := range rows {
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
	if len(ids) == 0 || !s.distant && len(ids) < leastFetchedPieces {
		return nil
	}
	var generation int64
	if !s.distant {
		// Before the pieces, so that a removal in between shows.
		if err := s.db.QueryRowContext(ctx, `SELECT generation FROM retake`).Scan(&generation); err != nil {
			return err
		}
	}
	rows, err := s.pieceRows(ctx, ids, *room)
	var left atomic.Int64
	left.Store(int64(*room))
	sound := make([]pieceRow, len(rows))
	_ = parallel.Each(len(rows), func(i int) error {
		if left.Load() <= 0 {
			return nil
		}
		data, err := decompress(rows[i].data)
		if sum := hashOf(data); err == nil && slices.Equal(sum[:], rows[i].sum) {
			s.pieces.put(rows[i].id, data)
			left.Add(-int64(pieceWeight(data)))
			sound[i] = pieceRow{id: rows[i].id, sum: rows[i].sum}
		}
		return nil
	})
	if *room = int(left.Load()); !s.distant {
		s.noteFetched(generation, slices.DeleteFunc(sound, func(p pieceRow) bool { return p.sum == nil }))
	}
	return err
}

func (s *Store) pieceRows(ctx context.Context, ids []int64, room int) ([]pieceRow, error) {
	if s.distant {
		return selectAll(ctx, s.db, (*pieceRow).fields, `SELECT id, hash, data FROM
			(SELECT *, sum(length(data)) OVER (ORDER BY id) AS total FROM pieces WHERE id = ANY($1)) AS wanted WHERE total <= $2`, ids, room)
	}
	// Watching for a cancellation would cost more than reading the rows.
	ctx, shares := context.WithoutCancel(ctx), make([][]pieceRow, len(ids))
	err := parallel.Shares(len(ids), func(from, to int) (err error) {
		shares[from], err = selectAll(ctx, s.db, (*pieceRow).fields,
			`SELECT id, hash, data FROM pieces WHERE id IN (SELECT value FROM json_each($1))`, run.JSON(ids[from:to]))
		return err
	})
	return slices.Concat(shares...), err
}

func (s *Store) noteFetched(generation int64, pieces []pieceRow) {
	if earlier := s.fetched.Swap(nil); earlier != nil && earlier.generation == generation && len(earlier.pieces) < cachedIDs/8 {
		pieces = append(earlier.pieces, pieces...)
	}
	s.fetched.Store(&fetched{generation, pieces})
}

// adoptFetched gives a write the ids of what was read, unless pieces were removed since.
func (s *Store) adoptFetched() {
	if read := s.fetched.Swap(nil); read != nil && read.generation == s.generation {
		for _, piece := range read.pieces {
			s.ids.put(hash(piece.sum), piece.id)
		}
	}
}
