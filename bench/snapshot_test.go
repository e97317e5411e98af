package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/retake-dev/retake/internal/store"
	"github.com/retake-dev/retake/internal/workspace"
)

func BenchmarkSnapshotAfterOneChange(b *testing.B) {
	const rounds = 15
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	timed := func(do func()) time.Duration {
		start := time.Now()
		do()
		return time.Since(start)
	}
	dir := b.TempDir()
	git := func(args ...string) {
		check(exec.Command("git", append([]string{"-C", dir, "-c", "core.looseCompression=1"}, args...)...).Run())
	}
	commit := func() { git("add", "-A"); git("write-tree") }

	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	check(err)
	check(os.CopyFS(dir, os.DirFS(filepath.Join(strings.TrimSpace(string(goRoot)), "src"))))
	git("init")
	commit()
	st, err := store.Open(b.TempDir())
	check(err)
	defer st.Close()

	var folder *workspace.Folder
	options := workspace.Options{Dir: dir, Home: b.TempDir()}
	track := func() {
		folder, _, err = workspace.Track(b.Context(), st, options)
		check(err)
	}
	first, second := timed(track), timed(track)

	var ours, gits []time.Duration
	for b.Loop() {
		for range rounds {
			check(os.WriteFile(filepath.Join(dir, "fmt", "doc.go"), fmt.Appendln(nil, "package fmt //", len(ours)), 0o644))
			gits = append(gits, timed(commit))
			ours = append(ours, timed(func() {
				if id, err := folder.Snapshot(b.Context()); err != nil || id == 0 {
					b.Fatalf("the change gave snapshot %d: %v", id, err)
				}
			}))
		}
	}
	for name, took := range map[string]time.Duration{"first-run": first, "second-run": second, "snapshot": slices.Min(ours), "git": slices.Min(gits)} {
		b.ReportMetric(took.Seconds()*1000, name+"-ms")
	}
	if slices.Min(ours) > slices.Min(gits) {
		b.Errorf("a snapshot takes %v; the target is at most git's %v", slices.Min(ours), slices.Min(gits))
	}
}
