package store

import (
	"context"
	"database/sql"
)

// statements are the queries that recording and replay repeat for every step.
type statements struct {
	state, findRun, putStep, putTotals       *sql.Stmt
	findPiece, hasPiece, addPiece, readPiece *sql.Stmt
	folded, putFolded                        *sql.Stmt
	queries                                  map[*sql.Stmt]string
}

func prepare(ctx context.Context, db *sql.DB, b backend) (statements, error) {
	s := statements{queries: map[*sql.Stmt]string{}}
	queries := map[**sql.Stmt]string{
		&s.state:   b.stateQuery(),
		&s.findRun: `SELECT number, status FROM runs WHERE id = $1`,
		&s.putStep: `INSERT INTO steps (run, step, active_at, input_tokens, cached_tokens, output_tokens, bodies, data)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
			ON CONFLICT (run, step) DO UPDATE SET active_at = $3,
				input_tokens = $4, cached_tokens = $5, output_tokens = $6, bodies = $7, data = $8`,
		&s.putTotals: `UPDATE runs SET (step_count, input_tokens, cached_tokens, output_tokens) =
			(SELECT ` + sumsOfSteps + ` FROM steps WHERE run = $1), generation = (SELECT generation FROM retake) WHERE number = $1`,
		&s.folded:    `SELECT folded FROM runs WHERE id = $1`,
		&s.putFolded: `UPDATE runs SET folded = $1 WHERE number = $2`,
		&s.findPiece: `SELECT id FROM pieces WHERE hash = $1`,
		&s.hasPiece:  `SELECT count(*) FROM pieces WHERE id = $1`,
		&s.addPiece:  `INSERT INTO pieces (hash, data) VALUES ($1, $2)`,
		&s.readPiece: `SELECT hash, data FROM pieces WHERE id = $1`,
	}
	for statement, query := range queries {
		var err error
		if *statement, err = db.PrepareContext(ctx, query); err != nil {
			return statements{}, err
		}
		s.queries[*statement] = query
	}
	return s, nil
}

// selectAll reads a whole result, so that its connection is free again before
// the caller makes another query. fields lists where the columns of a row go.
func selectAll[T any](ctx context.Context, db *sql.DB, fields func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []T
	for rows.Next() {
		var row T
		if err := rows.Scan(fields(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}
