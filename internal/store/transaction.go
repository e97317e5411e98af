package store

import (
	"context"
	"database/sql"
)

// transaction is the one write that a Store has in progress.
type transaction struct {
	*sql.Tx
	statements *statements
	ids        *cache[hash, int64]
	// pool is set if the database is distant.
	pool *sql.DB
	// present holds pieces that this write has found stored.
	present map[int64]bool
}

// write makes all of change's writes, or none.
func (s *Store) write(ctx context.Context, change func(*transaction) error) error {
	return s.writeBeside(ctx, anyWrite, change)
}

// writeBeside is write, in the given company. Whatever deletes needs noWrite.
func (s *Store) writeBeside(ctx context.Context, others company, change func(*transaction) error) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	begun, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			_ = begun.Rollback()
			// The ids of the pieces that were rolled back will go to others.
			s.ids.clear()
		}
	}()
	tx := &transaction{Tx: begun, statements: &s.statements, ids: s.ids}
	if s.distant {
		tx.pool, tx.present = s.db, map[int64]bool{}
	}
	if err := s.backend.exclude(ctx, begun, others); err != nil {
		return err
	}
	if err := s.catchUp(ctx, tx); err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	committed, s.wrote = true, true
	return nil
}

// catchUp notices that another process has upgraded the store or removed pieces.
func (s *Store) catchUp(ctx context.Context, tx *transaction) error {
	var version int
	var generation int64
	if err := tx.row(ctx, s.statements.state).Scan(&version, &generation); err != nil {
		return err
	}
	if generation != s.generation {
		s.generation = generation
		s.ids.clear()
	}
	return checkFormat(version)
}

func (tx *transaction) row(ctx context.Context, statement *sql.Stmt, args ...any) *sql.Row {
	// The transaction already ends with its context, and a query that can be
	// cancelled costs a goroutine.
	ctx = context.WithoutCancel(ctx)
	return tx.StmtContext(ctx, statement).QueryRowContext(ctx, args...)
}
