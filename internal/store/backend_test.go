package store

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/retake-dev/retake/internal/testkit/pgtest"
)

// clusterVariable names the cluster of a suite that runs on PostgreSQL, also to its child processes.
const clusterVariable = "RETAKE_TEST_CLUSTER"

func chooseBackend() (cleanUp func()) {
	if !pgtest.Wanted() {
		return func() {}
	}
	cluster := must(pgtest.Create())
	must(0, os.Setenv(clusterVariable, cluster.Dir))
	return cluster.Remove
}

// openBackend is Open on the suite's backend. On PostgreSQL each folder stands for a database.
func openBackend(dir string) (*Store, error) {
	if !pgtest.Wanted() {
		return Open(dir)
	}
	const duplicateDatabase, duplicateKey = "42P04", "23505"
	cluster, database := &pgtest.Cluster{Dir: os.Getenv(clusterVariable)}, fmt.Sprintf("d%x", hashOf([]byte(dir)))
	if err := cluster.Exec("postgres", "CREATE DATABASE "+database); err != nil && sqlState(err) != duplicateDatabase && sqlState(err) != duplicateKey {
		return nil, err
	}
	s, err := OpenURL(cluster.URL(database), filepath.Join(dir, "key"))
	if err == nil {
		s.dir = dir
	}
	return s, err
}

func sqliteOnly(t testing.TB) {
	if pgtest.Wanted() {
		t.Skip("this is about SQLite")
	}
}

// outlastLeases makes every lease read as run out.
func outlastLeases(t *testing.T) {
	usual := timing.lease
	timing.lease = 0
	t.Cleanup(func() { timing.lease = usual })
}
