package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"reflect"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

var errSilent = errors.New("the server does not answer")

// line is the way to a server. Cutting it ends every wait for a server that has
// gone silent, which TCP would notice only after many minutes.
type line struct {
	driver.Connector
	mu sync.Mutex
	// up is done once the line is cut.
	up     context.Context
	cancel context.CancelFunc
}

func newLine(config *pgx.ConnConfig) *line {
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, timing.silence)
	// A broken connection is found by using it, which spares each call a round trip.
	neverPing := stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false })
	l := &line{Connector: stdlib.GetConnector(*config, neverPing)}
	l.up, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *line) pool() *sql.DB {
	db := sql.OpenDB(l)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	return db
}

// spare returns a second way to the same server, which is never cut.
func (l *line) spare() *line { return &line{Connector: l.Connector, up: context.Background()} }

func (l *line) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cancel()
}

func (l *line) mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.up.Err() != nil {
		l.up, l.cancel = context.WithCancel(context.Background())
	}
}

func (l *line) Connect(ctx context.Context) (driver.Conn, error) {
	l.mu.Lock()
	up := l.up
	l.mu.Unlock()
	if up.Err() != nil {
		return nil, errSilent
	}
	opened, err := l.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{}
	c.Conn, _ = opened.(*stdlib.Conn)
	socket := c.Conn.Conn().PgConn().Conn()
	c.forget = context.AfterFunc(up, func() { _ = socket.Close() })
	return c, nil
}

// connection has database/sql try again when it finds itself broken. That happens
// only outside a transaction, where each of the store's statements can be repeated.
type connection struct {
	*stdlib.Conn
	forget func() bool
}

type brokenError struct{ error }

func (e brokenError) Unwrap() []error { return []error{e.error, driver.ErrBadConn} }

func (c *connection) mark(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil && c.Conn.Conn().IsClosed() {
		return brokenError{err}
	}
	return err
}

func (c *connection) Close() error {
	c.forget()
	// Saying goodbye fails if the server has gone, and loses nothing.
	_ = c.Conn.Close()
	return nil
}

func (c *connection) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	tx, err := c.Conn.BeginTx(ctx, options)
	return tx, c.mark(ctx, err)
}

func (c *connection) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.Conn.ExecContext(ctx, query, args)
	return result, c.mark(ctx, err)
}

func (c *connection) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := c.Conn.QueryContext(ctx, query, args)
	return rows, c.mark(ctx, err)
}

// CheckNamedValue replaces what PostgreSQL refuses in text, so that looking for
// such an id finds nothing, as in SQLite.
func (c *connection) CheckNamedValue(arg *driver.NamedValue) error {
	if value := reflect.ValueOf(arg.Value); value.Kind() == reflect.String {
		arg.Value = storableText(value.String())
	}
	return nil
}

func storableText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// PrepareContext costs no round trip: pgx prepares a query when it is first used.
func (c *connection) PrepareContext(_ context.Context, query string) (driver.Stmt, error) {
	return lazyStatement{on: c, query: query}, nil
}

type lazyStatement struct {
	// Stmt is nil. database/sql prefers the methods below to its other two.
	driver.Stmt
	on    *connection
	query string
}

func (lazyStatement) Close() error  { return nil }
func (lazyStatement) NumInput() int { return -1 }

func (s lazyStatement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.on.ExecContext(ctx, s.query, args)
}

func (s lazyStatement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.on.QueryContext(ctx, s.query, args)
}
