package store

import (
	"context"
	"database/sql"
	"path/filepath"
)

// transaction is the one write that a Store has in progress.
type transaction struct {
	*sql.Tx
	// direct, if set, stands in for Tx.
	direct     *direct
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
	return s.transact(ctx, change, func(tx *transaction) (_ ending, err error) {
		if tx.Tx, err = s.db.BeginTx(ctx, nil); err != nil {
			return nil, err
		}
		return tx.Tx, s.backend.exclude(ctx, tx.Tx, others)
	})
}

// writePrepared is a quicker write, for a change that runs only prepared statements.
func (s *Store) writePrepared(ctx context.Context, change func(*transaction) error) error {
	if s.distant {
		return s.write(ctx, change)
	}
	return s.transact(ctx, change, func(tx *transaction) (_ ending, err error) {
		if s.closed {
			return nil, sql.ErrConnDone
		}
		if s.direct == nil {
			if s.direct, err = openDirect(filepath.Join(s.dir, databaseName), s.statements.queries); err != nil {
				return nil, err
			}
		}
		tx.direct = s.direct
		return s.direct, s.direct.start(ctx)
	})
}

type ending interface {
	Commit() error
	Rollback() error
}

func (s *Store) transact(ctx context.Context, change func(*transaction) error, begin func(*transaction) (ending, error)) error {
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	tx := &transaction{statements: &s.statements, ids: s.ids}
	if s.distant {
		tx.pool, tx.present = s.db, map[int64]bool{}
	}
	begun, err := begin(tx)
	committed := false
	defer func() {
		if begun != nil && !committed {
			_ = begun.Rollback()
			// The ids of the pieces that were rolled back will go to others.
			s.ids.clear()
		}
	}()
	if err != nil {
		return err
	}
	if err := s.catchUp(ctx, tx); err != nil {
		return err
	}
	if err := change(tx); err != nil {
		return err
	}
	if err := begun.Commit(); err != nil {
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
	s.adoptFetched()
	return checkFormat(version)
}

type scanner interface{ Scan(fields ...any) error }

func (tx *transaction) exec(ctx context.Context, statement *sql.Stmt, args ...any) (sql.Result, error) {
	if tx.direct != nil {
		return tx.direct.exec(statement, args)
	}
	return tx.StmtContext(ctx, statement).ExecContext(ctx, args...)
}

func (tx *transaction) row(ctx context.Context, statement *sql.Stmt, args ...any) scanner {
	if tx.direct != nil {
		return tx.direct.bind(statement, args)
	}
	// The transaction already ends with its context, and a query that can be
	// cancelled costs a goroutine.
	ctx = context.WithoutCancel(ctx)
	return tx.StmtContext(ctx, statement).QueryRowContext(ctx, args...)
}
