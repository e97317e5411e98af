package workspace

import (
	"io/fs"
	"time"
)

// A file system's clock moves in ticks. These are longer than any.
const (
	fineTick   = 50 * time.Millisecond
	coarseTick = 3 * time.Second
)

// stamp is what the file system tells of a file without reading it.
type stamp struct {
	Mode              fs.FileMode
	Size              int64
	Modified, Changed int64
	Inode             uint64
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime().UnixNano()}
	s.Changed, s.Inode = changeTimeAndInode(info)
	return s
}

// settledBy reports whether any write after now must give another stamp. A
// write within the tick of the last one would not.
func (s stamp) settledBy(now time.Time) bool {
	latest, tick := time.Unix(0, max(s.Modified, s.Changed)), fineTick
	if latest.Nanosecond() == 0 {
		tick = coarseTick
	}
	return latest.Add(tick).Before(now)
}
