package store

import (
	"os"
	"path/filepath"
)

// Format is the version of the format that is written, and the newest that is read.
const Format = formatVersion

// Exists reports whether a store was made in the folder dir. It creates nothing.
func Exists(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, databaseName))
	return err == nil && info.Size() > 0
}
