//go:build !linux && !darwin

package workspace

import (
	"io/fs"
	"os"
)

const openFlags = os.O_RDONLY

func changeTimeAndInode(fs.FileInfo) (int64, uint64) { return 0, 0 }
