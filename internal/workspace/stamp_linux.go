package workspace

import (
	"io/fs"
	"syscall"
)

// openFlags keep a file that has just become a link or a FIFO from being followed or waited for.
const openFlags = syscall.O_RDONLY | syscall.O_NOFOLLOW | syscall.O_NONBLOCK

func changeTimeAndInode(info fs.FileInfo) (int64, uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ctim.Nano(), stat.Ino
}
