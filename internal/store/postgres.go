package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/retake-dev/retake/internal/run"
)

//go:embed schema_postgres.sql
var postgresSchema string

// creationLock is the advisory lock under which the tables are made: "retake" in ASCII.
const creationLock = 0x72_65_74_61_6b_65

// postgres is the backend of a store that a team shares.
type postgres struct{ leases *leases }

// OpenURL opens the store in a PostgreSQL database, creating its tables if need
// be. keyFile holds the key that seals this user's runs, and is created too.
func OpenURL(address, keyFile string) (*Store, error) {
	name, err := WithoutPassword(address)
	if err != nil {
		return nil, err
	}
	s := newStore()
	s.name = name
	if err := s.connect(address, keyFile); err != nil {
		return nil, fmt.Errorf("store %s: %w", name, postgres{}.advise(err))
	}
	return s, nil
}

func (s *Store) connect(address, keyFile string) error {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		// The driver's error may quote its input.
		if _, err := pgx.ParseConfig(s.name); err != nil {
			return run.Usagef("%w; write it as postgres://USER@HOST:PORT/DATABASE", err)
		}
		return run.Usagef("the URL's password cannot be read; percent-encode it, or give it in ~/.pgpass")
	}
	if s.key, err = loadKey(keyFile); err != nil {
		return err
	}
	for name, value := range map[string]string{
		"search_path": "retake", "client_encoding": "UTF8", "default_transaction_isolation": "read committed",
		"lock_timeout": strconv.FormatInt(patience.Milliseconds(), 10),
		// A computer that falls asleep in a write must not keep its locks.
		"idle_in_transaction_session_timeout": "5min",
	} {
		config.RuntimeParams[name] = value
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "retake"
	}
	line := newLine(config)
	s.db, s.distant = line.pool(), true
	held := newLeases(s.db, line)
	s.locks, s.backend = held, postgres{held}

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err = ensureTables(ctx, s.db); err == nil {
		s.statements, err = prepare(ctx, s.db, s.backend)
	}
	if err != nil {
		return errors.Join(err, s.backend.close(s.db, false))
	}
	return nil
}

func ensureTables(ctx context.Context, db *sql.DB) error {
	const format = `SELECT format FROM retake`
	var version int
	err := db.QueryRowContext(ctx, format).Scan(&version)
	if sqlState(err) == undefinedTable {
		if err = createTables(ctx, db); err == nil {
			err = db.QueryRowContext(ctx, format).Scan(&version)
		}
	}
	if err != nil {
		return err
	}
	return checkFormat(version)
}

func createTables(ctx context.Context, db *sql.DB) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock($1)`, int64(creationLock)); err != nil {
		return err
	}
	var schemas, objects, marks int
	var encoding string
	err = tx.QueryRowContext(ctx, `SELECT count(n.oid), count(c.oid), count(*) FILTER (WHERE relname = 'retake'), current_setting('server_encoding')
		FROM pg_namespace n LEFT JOIN pg_class c ON relnamespace = n.oid WHERE nspname = 'retake'`).Scan(&schemas, &objects, &marks, &encoding)
	statements := postgresSchema
	switch {
	case err != nil || marks > 0:
		return err
	case objects > 0:
		return errors.New(`its schema "retake" holds other tables; choose another database`)
	case encoding != "UTF8":
		return fmt.Errorf("its encoding is %s; make a database with `createdb --encoding UTF8 --template template0`", encoding)
	case schemas == 0:
		// IF NOT EXISTS would ask for the right to make one even where it exists.
		statements = `CREATE SCHEMA retake;` + statements
	}
	if _, err := tx.ExecContext(ctx, statements); err != nil {
		return err
	}
	return tx.Commit()
}

func (postgres) stateQuery() string { return `SELECT format, generation FROM begin_write()` }

// exclude adds to the lock that begin_write takes for every write.
func (postgres) exclude(ctx context.Context, tx *sql.Tx, others company) (err error) {
	switch others {
	case anyWrite:
	case noImport:
		_, err = tx.ExecContext(ctx, `LOCK TABLE retake IN SHARE UPDATE EXCLUSIVE MODE`)
	case noWrite:
		// Recorders queue up behind a lock that waits, so it gives up soon.
		_, err = tx.ExecContext(ctx, `SET LOCAL lock_timeout = '5s'; LOCK TABLE retake IN EXCLUSIVE MODE`)
	}
	return err
}

func (b postgres) close(db *sql.DB, _ bool) error {
	b.leases.close()
	return db.Close()
}

const (
	undefinedTable   = "42P01"
	noPrivilege      = "42501"
	unknownDatabase  = "3D000"
	diskFull         = "53100"
	lockNotAvailable = "55P03"
	// These begin a class of codes.
	badLogin, serverStopped = "28", "57P"
)

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func (postgres) advise(err error) error {
	_, isNetwork := errors.AsType[*net.OpError](err)
	_, isConnect := errors.AsType[*pgconn.ConnectError](err)
	var advice string
	switch code := sqlState(err); {
	case strings.HasPrefix(code, badLogin):
		advice = "check the user, and give the password in ~/.pgpass, PGPASSWORD or the URL"
	case code == unknownDatabase:
		advice = "make it with `createdb`"
	case code == noPrivilege:
		advice = `connect as the database's owner, or as a role with rights to the schema "retake"`
	case code == diskFull:
		advice = "free some space on the server"
	case code == lockNotAvailable:
		advice = "another process is writing, so try again when it is done"
	case strings.HasPrefix(code, serverStopped), code == "" && (isNetwork || isConnect),
		errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, errSilent):
		advice = "check that the server is running and can be reached"
	default:
		return err
	}
	return fmt.Errorf("%w; %s", err, advice)
}
