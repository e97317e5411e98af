package proxy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ownsPort reports whether a process has a TCP connection from a local port.
func ownsPort(pid int, port uint16) bool {
	const localColumn, stateColumn, inodeColumn, established = 1, 3, 9, "01"
	sockets := map[string]bool{}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		sockets[target] = true
	}
	suffix := fmt.Sprintf(":%04X", port)
	for _, name := range []string{"tcp", "tcp6"} {
		table, _ := os.ReadFile("/proc/self/net/" + name)
		for line := range strings.Lines(string(table)) {
			if !strings.Contains(line, suffix) {
				continue
			}
			columns := strings.Fields(line)
			if len(columns) > inodeColumn && strings.HasSuffix(columns[localColumn], suffix) &&
				columns[stateColumn] == established && sockets["socket:["+columns[inodeColumn]+"]"] {
				return true
			}
		}
	}
	return false
}
