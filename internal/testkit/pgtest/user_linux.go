package pgtest

import (
	"errors"
	"os"
	"syscall"
)

// nobody stands in for root, which PostgreSQL refuses to run as.
const nobody = 65534

func handOver(paths ...string) (err error) {
	if os.Geteuid() == 0 {
		for _, path := range paths {
			err = errors.Join(err, os.Chown(path, nobody, nobody))
		}
	}
	return err
}

func unprivileged() *syscall.SysProcAttr {
	// A test that times out runs no cleanup.
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attributes
}
