//go:build !linux

package proxy

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// ownsPort reports whether a process has a TCP connection from a local port.
// Without lsof it reports false, and policy is enforced at the wire.
func ownsPort(pid int, port uint16) bool {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	listing, _ := exec.CommandContext(ctx, "lsof", "-nP", "-a", "-p", strconv.Itoa(pid), "-iTCP", "-Fn").Output()
	return strings.Contains(string(listing), fmt.Sprintf(":%d->", port))
}
