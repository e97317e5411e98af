//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/testkit"
)

// startSSHD serves one connection on loopback. It returns the ssh command that
// logs in there, and a function that cuts the connection.
func startSSHD(t *testing.T) (ssh string, cut func()) {
	sshd, err := exec.LookPath("sshd")
	if err != nil {
		sshd, err = exec.LookPath("/usr/sbin/sshd")
	}
	if _, clientErr := exec.LookPath("ssh"); err != nil || clientErr != nil {
		testkit.Missing(t, "OpenSSH's server and client")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat("/run"); err == nil && os.Geteuid() == 0 {
		// Run by root, sshd needs this empty folder, which only its service would make.
		must(os.MkdirAll("/run/sshd", 0o755))
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(err)
	dir := t.TempDir()
	writeSSHFiles(dir, listener.Addr().(*net.TCPAddr).Port, must)

	accepted := make(chan *net.TCPConn, 1)
	var log strings.Builder
	var serving sync.WaitGroup
	serving.Go(func() {
		defer close(accepted)
		connection, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		defer connection.Close()
		socket, err := connection.File()
		if err != nil {
			t.Error(err)
			return
		}
		defer socket.Close()
		accepted <- connection
		// With -i the port stays the test's, so nothing can take it before sshd starts.
		server := exec.CommandContext(t.Context(), sshd, "-i", "-e", "-f", filepath.Join(dir, "sshd_config"))
		server.Stdin, server.Stdout, server.Stderr = socket, socket, &log
		err = server.Run()
		t.Logf("sshd ended (%v):\n%s", err, &log)
	})
	t.Cleanup(func() {
		listener.Close()
		serving.Wait()
	})
	return run.ShellQuote("ssh", "-F", filepath.Join(dir, "ssh_config"), "127.0.0.1"), func() {
		if connection := <-accepted; connection != nil {
			_ = errors.Join(connection.CloseWrite(), connection.CloseRead())
		}
	}
}

func writeSSHFiles(dir string, port int, must func(error)) {
	for _, key := range []string{"host", "user"} {
		must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).Run())
	}
	hostKey, err := os.ReadFile(filepath.Join(dir, "host.pub"))
	must(err)
	for name, content := range map[string]string{
		"known_hosts": fmt.Sprintf("[127.0.0.1]:%d %s", port, hostKey),
		"sshd_config": fmt.Sprintf(`HostKey "%[1]s/host"
			AuthorizedKeysFile "%[1]s/user.pub"
			AuthenticationMethods publickey
			StrictModes no
			PermitUserRC no
			SetEnv "HOME=%[1]s"
			`, dir),
		"ssh_config": fmt.Sprintf(`Port %[2]d
			IdentityFile "%[1]s/user"
			IdentitiesOnly yes
			IdentityAgent none
			UserKnownHostsFile "%[1]s/known_hosts"
			GlobalKnownHostsFile /dev/null
			BatchMode yes
			`, dir, port),
	} {
		must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}

func newFIFO(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
