//go:build unix

package workspace

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/retake-dev/retake/internal/run"
)

// mutate makes one random change. It has few names, so that kinds often swap.
func mutate(t *testing.T, random *rand.Rand, dir string) {
	names := []string{"a", "b", "a.b", "é \n"}
	if runtime.GOOS == "linux" {
		names = append(names, "\xff\xfe")
	}
	folders := []string{dir}
	for _, path := range slices.Sorted(maps.Keys(picture(t, dir))) {
		if info, err := os.Lstat(filepath.Join(dir, path)); err == nil && info.IsDir() {
			folders = append(folders, filepath.Join(dir, path))
		}
	}
	parent := folders[random.IntN(len(folders))]
	info, err := os.Stat(parent)
	check(t, err)
	check(t, os.Chmod(parent, 0o755))
	defer func() { check(t, os.Chmod(parent, info.Mode())) }()

	path := filepath.Join(parent, names[random.IntN(len(names))])
	existing, err := os.Lstat(path)
	if err == nil && existing.Mode().Type() != fs.ModeSymlink && random.IntN(2) == 0 {
		check(t, os.Chmod(path, []fs.FileMode{0o555, 0o700, 0o777}[random.IntN(3)]))
		return
	}
	unlock(path)
	check(t, os.RemoveAll(path))
	switch random.IntN(7) {
	case 0, 1:
		check(t, os.WriteFile(path, []byte([]string{"", "one", "two", "\x00\xff"}[random.IntN(4)]), 0o640))
	case 2, 3, 4:
		check(t, os.Mkdir(path, []fs.FileMode{0o555, 0o755}[random.IntN(2)]))
	case 5:
		check(t, os.Symlink([]string{"a", "..", "../../b", "/nowhere"}[random.IntN(4)], path))
	}
}

func TestCopyEqualsTheFolderAsItWas(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			s := track(t, tempDir(t))
			follower := s.copy(CopyOptions{})
			pictures := map[int]map[string]string{}
			for range 20 {
				for range 1 + random.IntN(6) {
					mutate(t, random, s.dir)
				}
				if s.snapshot(s.folder) != nil {
					check(t, follower.Advance(t.Context(), s.ids[len(s.ids)-1]))
				}
				pictures[len(s.ids)] = picture(t, s.dir)
				same(t, "the advanced copy", picture(t, follower.dir), pictures[len(s.ids)])
				same(t, "its changes", s.snapshot(follower.Folder), none)
			}
			for count, want := range pictures {
				same(t, "a new copy", picture(t, s.copy(CopyOptions{Snapshots: s.ids[:count]}).dir), want)
			}

			gapped := slices.DeleteFunc(slices.Clone(s.ids), func(run.SnapshotID) bool { return random.IntN(3) == 0 })
			stepwise := s.copy(CopyOptions{Snapshots: s.ids[:1]})
			for _, id := range gapped {
				check(t, stepwise.Advance(t.Context(), id))
			}
			same(t, "with snapshots left out", picture(t, stepwise.dir), picture(t, s.copy(CopyOptions{Snapshots: gapped}).dir))
			same(t, "its changes", s.snapshot(stepwise.Folder), none)
		})
	}
}
