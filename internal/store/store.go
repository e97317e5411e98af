// Package store keeps runs, their steps and their bodies in a folder or on a
// PostgreSQL server, which many processes use at once.
// docs/store.md describes the format.
package store

import (
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	folderMode = 0o700
	fileMode   = 0o600
	// patience is how long one process waits for another's lock.
	patience = time.Minute

	cachedIDs          = 1 << 17
	cachedBytes        = 32 << 20
	cachedGroupBytes   = 16 << 20
	largestCachedGroup = 1 << 20
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	// name is how messages call the store, and dir is its folder, if it has one.
	name, dir string
	backend   backend
	// distant says that each statement costs a round trip.
	distant    bool
	key        sealKey
	db         *sql.DB
	statements statements
	locks      liveness
	pieces     *cache[int64, []byte]
	stems      stems
	// groups holds what groups that were read stand for.
	groups  *cache[ref, []byte]
	fetched atomic.Pointer[fetched]
	// journals holds the open ones, by the ids of their runs.
	journals sync.Map

	// writing admits one transaction at a time, and guards the fields below.
	writing       chan struct{}
	ids           *cache[hash, int64]
	generation    int64
	wrote, closed bool
	direct        *direct
}

func newStore() *Store {
	return &Store{
		pieces:  newCache[int64](cachedBytes, pieceWeight),
		groups:  newCache[ref](cachedGroupBytes, pieceWeight),
		writing: make(chan struct{}, 1),
		ids:     newCache[hash](cachedIDs, func(int64) int { return 1 }),
	}
}

// Open opens the store in dir, creating it if need be.
func Open(dir string) (*Store, error) {
	s := newStore()
	if err := s.openFolder(dir); err != nil {
		return nil, fmt.Errorf("store %s: %w", dir, err)
	}
	return s, nil
}

// Close waits for the write in progress and closes the store. Runs that it
// held alive read as failed from then on.
func (s *Store) Close() error {
	unfolded := s.closeJournals()
	s.writing <- struct{}{}
	defer func() { <-s.writing }()
	err := s.direct.close()
	s.direct, s.closed = nil, true
	return errors.Join(unfolded, err, s.backend.close(s.db, s.wrote))
}

// explain names the store in an error, and adds the next step where one is known.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("store %s: %w", s.name, s.backend.advise(err))
}
