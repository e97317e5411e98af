package retake

import (
	"fmt"
	"os"
	"sync/atomic"
)

// warned keeps a lost gate from filling the program's stderr.
var warned atomic.Bool

func warnUnrecorded(tool string, cause error) {
	if !warned.Swap(true) {
		fmt.Fprintf(os.Stderr, "retake: warning: a call of %s runs but is not fully recorded, and later ones may not be: %v\n", tool, cause)
	}
}
