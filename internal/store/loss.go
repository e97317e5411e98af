package store

import "os"

const (
	lossSuffix = ".incomplete"
	endLost    = "the run's end could not be stored, as on a full disk; the steps that it had saved are kept"
)

// lossMark is an empty file that says that a run is incomplete. A full disk has
// room for that when it has none for the run's row.
func (s *Store) lossMark(runID string) string { return s.runFile(runID, lossSuffix) }

func (s *Store) markLoss(runID string) {
	if s.isLocal() {
		// The user has been warned already.
		_ = os.WriteFile(s.lossMark(runID), nil, fileMode)
	}
}

func (s *Store) hasLoss(runID string) bool {
	_, err := os.Lstat(s.lossMark(runID))
	return s.isLocal() && err == nil
}
