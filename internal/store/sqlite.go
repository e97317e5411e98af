package store

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
)

const (
	formatVersion = 1
	databaseName  = "retake.db"
	// connections bounds memory: each has its own page cache.
	connections = 4
)

//go:embed schema.sql
var schema string

var errNotAStore = errors.New(databaseName + " is not a Retake store; move it away, or choose another folder with --store")

func openDatabase(ctx context.Context, dir string) (*sql.DB, error) {
	path := filepath.Join(dir, databaseName)
	// The driver would create these readable by all.
	for _, name := range []string{path, path + "-shm"} {
		file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE, fileMode)
		if err != nil {
			return nil, fmt.Errorf("%w; choose a folder that you can write to with --store", err)
		}
		if err := file.Close(); err != nil {
			return nil, err
		}
	}
	db, err := driver.Open(dataSource(path), keepLogFiles)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	if err := ensureFormat(ctx, db); err != nil {
		return nil, errors.Join(advise(err), db.Close())
	}
	return db, nil
}

func dataSource(path string) string {
	options := url.Values{
		"_txlock": {"immediate"},
		"modeof":  {path},
		"_pragma": {
			fmt.Sprintf("busy_timeout(%d)", patience.Milliseconds()),
			"synchronous(normal)",
			"journal_size_limit(8388608)",
		},
	}
	// SQLite reads + as itself, not as a space.
	return strings.ReplaceAll("file:"+url.QueryEscape(path)+"?"+options.Encode(), "+", "%20")
}

// keepLogFiles stops SQLite from deleting the log's index, which would come
// back with the driver's permissions.
func keepLogFiles(conn *sqlite3.Conn) error {
	_, err := conn.FileControl("main", sqlite3.FCNTL_PERSIST_WAL, true)
	return err
}

func ensureFormat(ctx context.Context, db *sql.DB) error {
	var objects, marks, version int
	err := db.QueryRowContext(ctx, `SELECT count(*), count(*) FILTER (WHERE name = 'retake') FROM sqlite_schema`).Scan(&objects, &marks)
	switch {
	case err != nil:
		return err
	case objects == 0:
		return createSchema(ctx, db)
	case marks == 0:
		return errNotAStore
	}
	if err := db.QueryRowContext(ctx, `SELECT format FROM retake`).Scan(&version); err != nil {
		return err
	}
	return checkFormat(version)
}

func checkFormat(version int) error {
	if version > formatVersion {
		return fmt.Errorf("its format is version %d, and this Retake reads up to version %d; upgrade Retake", version, formatVersion)
	}
	return nil
}

func createSchema(ctx context.Context, db *sql.DB) error {
	// Giving space back beside a recorder needs auto_vacuum, and only an empty
	// database accepts it.
	_, err := db.ExecContext(ctx, `PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal; BEGIN IMMEDIATE;`+schema+`COMMIT`)
	return err
}

// truncateLog empties the log unless another process is using it. It loses
// nothing by giving up: the last process to close the store does the same.
func truncateLog(db *sql.DB) {
	_, _ = db.ExecContext(context.Background(), `PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(truncate)`)
}

func advise(err error) error {
	switch {
	case errors.Is(err, sqlite3.NOTADB):
		return errNotAStore
	case errors.Is(err, sqlite3.CORRUPT):
		return damagedf("%w", err)
	case errors.Is(err, sqlite3.FULL):
		return fmt.Errorf("%w; free some space", err)
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Errorf("%w; another process is writing, so try again when it is done", err)
	}
	return err
}
