// Package store keeps runs, their steps and their bodies in a folder that many
// processes use at once. docs/store.md describes the format.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const (
	folderMode = 0o700
	fileMode   = 0o600
	// patience is how long one process waits for another's lock.
	patience = time.Minute

	cachedIDs   = 1 << 17
	cachedBytes = 32 << 20
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	dir        string
	db         *sql.DB
	statements statements
	locks      *runLocks
	pieces     *cache[int64, []byte]

	// writing admits one transaction at a time, and guards the fields below.
	writing    chan struct{}
	ids        *cache[hash, int64]
	generation int64
	wrote      bool
}

// Open opens the store in dir, creating it if need be.
func Open(dir string) (*Store, error) {
	s := &Store{
		pieces:  newCache[int64](cachedBytes, pieceWeight),
		writing: make(chan struct{}, 1),
		ids:     newCache[hash](cachedIDs, func(int64) int { return 1 }),
	}
	if err := s.open(dir); err != nil {
		return nil, fmt.Errorf("store %s: %w", dir, err)
	}
	return s, nil
}

func (s *Store) open(dir string) (err error) {
	// Connections open lazily, perhaps after the working folder has changed.
	if s.dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	lockDir := filepath.Join(s.dir, "locks")
	if err := os.MkdirAll(lockDir, folderMode); err != nil {
		return fmt.Errorf("%w; choose a folder that you can write to with --store", err)
	}
	s.locks = newRunLocks(lockDir)

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	// SQLite does not wait when two processes turn on its log at once.
	opening, err := acquire(ctx, filepath.Join(lockDir, "open"))
	if err != nil {
		return err
	}
	defer func() { _ = opening.Close() }()

	if s.db, err = openDatabase(ctx, s.dir); err != nil {
		return err
	}
	if s.statements, err = prepare(ctx, s.db); err != nil {
		return errors.Join(err, s.db.Close())
	}
	return nil
}

// Close waits for the write in progress and closes the store. Runs that it
// held alive read as failed from then on.
func (s *Store) Close() error {
	s.writing <- struct{}{}
	defer func() { <-s.writing }()
	if s.wrote {
		truncateLog(s.db)
	}
	return errors.Join(s.db.Close(), s.locks.releaseAll())
}

// explain names the store in an error, and adds the next step where one is known.
func (s *Store) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("store %s: %w", s.dir, advise(err))
}
