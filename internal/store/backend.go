package store

import (
	"context"
	"database/sql"
	"fmt"
)

const formatVersion = 1

// backend is what differs between databases. All other SQL runs on each of them.
type backend interface {
	// stateQuery selects the format and the generation, as the first statement of a write.
	stateQuery() string
	// exclude makes a write wait for those that may not go on beside it.
	exclude(ctx context.Context, tx *sql.Tx, others company) error
	// advise adds the next step to an error, where one is known.
	advise(err error) error
	// close closes the database, and lets go of the runs that were held alive.
	close(db *sql.DB, wrote bool) error
}

// liveness tells live runs from dead ones.
type liveness interface {
	// hold keeps a run alive. It reports whether the run was not yet held.
	hold(ctx context.Context, runID string) (bool, error)
	release(runID string) error
	alive(runID string) (bool, error)
}

// company says which writes of other processes may go on beside a write.
type company int

const (
	anyWrite company = iota
	noImport
	noWrite
)

func checkFormat(version int) error {
	if version > formatVersion {
		return fmt.Errorf("its format is version %d, and this Retake reads up to version %d; upgrade Retake", version, formatVersion)
	}
	return nil
}
