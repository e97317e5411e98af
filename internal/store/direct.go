package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/ncruces/go-sqlite3"

	"github.com/retake-dev/retake/internal/run"
)

// direct is a connection to SQLite that runs the store's statements without
// database/sql, which costs a save of steps about as much as SQLite does.
type direct struct {
	conn          *sqlite3.Conn
	begin, commit *sqlite3.Stmt
	prepared      map[*sql.Stmt]*sqlite3.Stmt
}

func openDirect(path string, queries map[*sql.Stmt]string) (*direct, error) {
	conn, err := sqlite3.Open(dataSource(path))
	if err != nil {
		return nil, err
	}
	d := &direct{conn: conn, prepared: map[*sql.Stmt]*sqlite3.Stmt{}}
	err = keepLogFiles(conn)
	prepare := func(query string) (statement *sqlite3.Stmt) {
		if err == nil {
			statement, _, err = conn.Prepare(query)
		}
		return statement
	}
	d.begin, d.commit = prepare(`BEGIN IMMEDIATE`), prepare(`COMMIT`)
	for statement, query := range queries {
		d.prepared[statement] = prepare(query)
	}
	if err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

func (d *direct) close() error {
	if d == nil {
		return nil
	}
	_, _ = d.begin.Close(), d.commit.Close()
	for _, statement := range d.prepared {
		_ = statement.Close()
	}
	return d.conn.Close()
}

// start begins a transaction. ctx ends only the wait for other writers.
func (d *direct) start(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer d.conn.SetInterrupt(d.conn.SetInterrupt(ctx))
	return d.begin.Exec()
}

func (d *direct) Commit() error { return d.commit.Exec() }

func (d *direct) Rollback() error { return d.conn.Exec(`ROLLBACK`) }

func (d *direct) bind(statement *sql.Stmt, args []any) directRow {
	row := directRow{statement: d.prepared[statement]}
	for i := 0; i < len(args) && row.err == nil; i++ {
		switch arg := args[i].(type) {
		case int:
			row.err = row.statement.BindInt(i+1, arg)
		case int64:
			row.err = row.statement.BindInt64(i+1, arg)
		case string:
			row.err = row.statement.BindText(i+1, arg)
		case []byte:
			row.err = row.statement.BindBlob(i+1, arg)
		default:
			row.err = fmt.Errorf("a %T cannot be bound", arg)
		}
	}
	return row
}

func (d *direct) exec(statement *sql.Stmt, args []any) (sql.Result, error) {
	row := d.bind(statement, args)
	if row.err != nil {
		return nil, row.err
	}
	return d, row.statement.Exec()
}

func (d *direct) LastInsertId() (int64, error) { return d.conn.LastInsertRowID(), nil }

func (d *direct) RowsAffected() (int64, error) { return d.conn.Changes(), nil }

// directRow is a statement with its arguments bound.
type directRow struct {
	statement *sqlite3.Stmt
	err       error
}

func (r directRow) Scan(fields ...any) (err error) {
	if r.err != nil {
		return r.err
	}
	if !r.statement.Step() {
		fields, err = nil, sql.ErrNoRows
	}
	for i, field := range fields {
		switch field := field.(type) {
		case *int:
			*field = r.statement.ColumnInt(i)
		case *int64:
			*field = r.statement.ColumnInt64(i)
		case *run.Status:
			*field = run.Status(r.statement.ColumnText(i))
		default:
			err = fmt.Errorf("a %T cannot be scanned", field)
		}
	}
	if failure := r.statement.Reset(); failure != nil {
		return failure
	}
	return err
}
