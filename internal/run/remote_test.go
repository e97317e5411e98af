package run

import "testing"

func TestAnImportedRemoteCommandIsNotInherited(t *testing.T) {
	remote := Remote{Command: "ssh host retake mcp", Dir: "/here", Workspace: "/there"}
	for mode, want := range map[Mode]Remote{Live: remote, Fork: remote, Import: {Workspace: "/there"}} {
		if got := (&Run{Mode: mode, Remote: &remote}).InheritedRemote(); *got != want {
			t.Errorf("%s: got %+v, want %+v", mode, *got, want)
		}
	}
}
