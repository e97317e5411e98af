//go:build agents

package agents

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
)

const isolatedVariable = "RETAKE_TEST_ISOLATED"

// isolate starts this process again in a network namespace of its own, since
// some agents call home. It returns nil only in there.
func isolate() error {
	if os.Getenv(isolatedVariable) == "" {
		return restartInNamespace()
	}
	if err := onlyLoopback(); err != nil {
		return err
	}
	if output, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("loopback did not come up; these tests need ip, from iproute2: %w\n%s", err, output)
	}
	return nil
}

func restartInNamespace() error {
	unshare, lookErr := exec.LookPath("unshare")
	self, selfErr := os.Executable()
	if err := errors.Join(lookErr, selfErr); err != nil {
		return fmt.Errorf("these tests need Linux and unshare, from util-linux: %w", err)
	}
	flags := "-n"
	if os.Geteuid() != 0 {
		flags = "-rn"
	}
	return syscall.Exec(unshare, append([]string{"unshare", flags, self}, os.Args[1:]...), append(os.Environ(), isolatedVariable+"=1"))
}

// onlyLoopback goes by which devices are up, as some kernels put idle tunnel
// devices into every namespace.
func onlyLoopback() error {
	devices, err := net.Interfaces()
	if err != nil {
		return fmt.Errorf("no agent runs unless the network can be checked: %w", err)
	}
	for _, device := range devices {
		if device.Flags&net.FlagLoopback == 0 && device.Flags&net.FlagUp != 0 {
			return fmt.Errorf("no agent runs while the network device %s is up; unset %s to get a namespace with only loopback", device.Name, isolatedVariable)
		}
	}
	return nil
}
