package run

// Remote says how a run reached its workspace on another computer.
type Remote struct {
	// Command speaks MCP on stdio, and is started in the local folder Dir. It is
	// empty where it may not be started.
	Command string `json:"command,omitempty"`
	Dir     string `json:"dir,omitempty"`
	// Workspace and System are what the remote said of itself, and may be empty.
	Workspace string `json:"workspace,omitempty"`
	System    string `json:"system,omitempty"`
}

// InheritedRemote returns the Remote of a run that builds on this one, or nil.
// An imported file is data, so its command is left out.
func (r *Run) InheritedRemote() *Remote {
	if r.Remote == nil {
		return nil
	}
	inherited := *r.Remote
	if r.Mode == Import {
		inherited.Command, inherited.Dir = "", ""
	}
	return &inherited
}

// CheckLocal refuses an action on the files of a run that worked on another computer.
func (r *Run) CheckLocal() error {
	if r.Remote == nil {
		return nil
	}
	return Usagef("%s worked on a remote computer, whose files are not snapshotted here, so there is nothing to apply or restore. `retake runs` there lists the remote's own recordings", r.ID)
}
