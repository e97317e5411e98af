package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
)

// hash is the first half of a SHA-256.
type hash [16]byte

func hashOf(data []byte) hash {
	sum := sha256.Sum256(data)
	return hash(sum[:])
}

// pieceWeight counts a cached piece's share of the map too.
func pieceWeight(data []byte) int { return cap(data) + 64 }

// putPiece returns the id of a piece, and stores the piece if it is new.
func (tx *transaction) putPiece(ctx context.Context, sum hash, data []byte) (int64, error) {
	if id, ok := tx.ids.get(sum); ok {
		return id, nil
	}
	if tx.pool != nil {
		return tx.send(ctx, part{data: data, hash: sum})
	}
	var id int64
	key := bytes.Clone(sum[:])
	err := tx.row(ctx, tx.statements.findPiece, key).Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		var added sql.Result
		if added, err = tx.exec(ctx, tx.statements.addPiece, key, compressIfSmaller(data)); err == nil {
			id, err = added.LastInsertId()
		}
	}
	if err != nil {
		return 0, err
	}
	tx.ids.put(sum, id)
	return id, nil
}

// piece returns verified bytes that the caller must not change. An id never
// names other bytes, so the cache cannot go stale.
func (s *Store) piece(ctx context.Context, id int64) ([]byte, error) {
	if data, ok := s.pieces.get(id); ok {
		return data, nil
	}
	if !s.distant {
		// Watching for a cancellation would cost more than reading the row.
		ctx = context.WithoutCancel(ctx)
	}
	var want, stored []byte
	err := s.statements.readPiece.QueryRowContext(ctx, id).Scan(&want, &stored)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, damagedf("piece %d is missing", id)
	}
	if err != nil {
		return nil, err
	}
	data, err := decompress(stored)
	if err != nil {
		return nil, damagedf("piece %d: %w", id, err)
	}
	if got := hashOf(data); !bytes.Equal(got[:], want) {
		return nil, damagedf("piece %d does not match its hash", id)
	}
	s.pieces.put(id, data)
	return data, nil
}
