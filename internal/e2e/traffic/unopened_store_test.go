package traffic

import (
	"path/filepath"
	"testing"
)

func TestTheAgentRunsWhenTheStoreCannotBeOpened(t *testing.T) {
	w := parallelWorld(t)
	w.Write(filepath.Join(w.Home, "store"), "a file where the folder should be")
	agentIsUnharmed(w, "not recorded")
}
