package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// A ballast is never touched, and so takes no memory. It puts off the first
// garbage collections, which a short run would spend a sixth of its time on.
const (
	recordBallast = 12 << 20
	replayBallast = 32 << 20
)

// useOneCore suits the proxy of one run. Its work is serial, and waking a
// second core for each chunk takes longer than the work.
func useOneCore() {
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(1)
	}
}

// collectOften suits a process that stands for days, most of whose memory is room for garbage.
func collectOften() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
}
