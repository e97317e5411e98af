// Package pgtest starts private PostgreSQL clusters, each on a socket in a temporary folder.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// Password is what each cluster asks for.
const Password = "open-sesame-4711"

// Wanted reports whether the store's whole suite is to run on PostgreSQL. Its absence is then a failure.
func Wanted() bool { return os.Getenv("RETAKE_TEST_BACKEND") == "postgres" }

var errMissing = errors.New("PostgreSQL is not installed; on Debian, run apt-get install postgresql")

// Cluster is a server with its files.
type Cluster struct {
	// Dir holds the socket.
	Dir    string
	bin    string
	server *exec.Cmd
}

// New returns a running cluster that ends with the test, or skips the test.
func New(t testing.TB) *Cluster {
	t.Helper()
	c, err := Create()
	if errors.Is(err, errMissing) && !Wanted() {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Remove)
	return c
}

// Create returns a running cluster, which the caller removes.
func Create() (*Cluster, error) {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if onPath, err := exec.LookPath("initdb"); err == nil {
		found = append(found, onPath)
	}
	if len(found) == 0 {
		return nil, errMissing
	}
	dir, err := os.MkdirTemp("", "retake-pg-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, bin: filepath.Dir(found[len(found)-1])}
	if err = c.initialise(); err == nil {
		err = c.Start()
	}
	if err != nil {
		c.Remove()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) initialise() error {
	secret := filepath.Join(c.Dir, "password")
	if err := errors.Join(os.WriteFile(secret, []byte(Password), 0o600), handOver(c.Dir, secret)); err != nil {
		return err
	}
	said, err := c.command("initdb", "--no-sync", "--username=retake", "--auth=password", "--pwfile="+secret, "--encoding=UTF8", "--locale=C").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, said)
	}
	return nil
}

func (c *Cluster) command(name string, args ...string) *exec.Cmd {
	command := exec.CommandContext(context.Background(), filepath.Join(c.bin, name), append([]string{"-D", filepath.Join(c.Dir, "data")}, args...)...)
	command.Dir, command.Env, command.SysProcAttr = c.Dir, []string{"LC_ALL=C"}, unprivileged()
	return command
}

// Start starts a stopped cluster, and waits until it answers.
func (c *Cluster) Start() error {
	server := c.command("postgres", "-F", "-k", c.Dir, "-p", "5432", "-c", "listen_addresses=", "-c", "shared_buffers=32MB")
	err := server.Start()
	if err != nil {
		return err
	}
	c.server = server
	for range 3000 {
		if err = c.Exec("postgres", "SELECT 1"); err == nil {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	return err
}

// Stop ends every connection, and the server.
func (c *Cluster) Stop() {
	if c.server != nil {
		_ = c.server.Process.Signal(os.Interrupt)
		_ = c.server.Wait()
		c.server = nil
	}
}

// Remove stops the cluster and deletes its files.
func (c *Cluster) Remove() {
	c.Stop()
	_ = os.RemoveAll(c.Dir)
}

// URL names a database, with the password. Every cluster has the database "postgres".
func (c *Cluster) URL(database string) string {
	return "postgres://retake:" + Password + "@/" + database + "?port=5432&host=" + url.QueryEscape(c.Dir)
}

// Exec runs statements in a database.
func (c *Cluster) Exec(database, statements string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, c.URL(database))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}
