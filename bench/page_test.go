package bench

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/retake-dev/retake/internal/testkit"
)

// BenchmarkPage opens a run of 5,000 steps and one of 50 in Chromium, in turns.
func BenchmarkPage(b *testing.B) {
	if _, err := os.Stat("../node_modules/playwright-core"); err != nil {
		testkit.Missing(b, "node_modules, which `make test-web` installs")
	}
	programs := b.TempDir()
	output := func(name string, args ...string) []byte {
		command := exec.CommandContext(b.Context(), name, args...)
		command.Dir, command.Env, command.Stderr = "..", append(os.Environ(), "RETAKE_TEST_BIN="+programs), os.Stderr
		printed, err := command.Output()
		must(b, err)
		return printed
	}
	output("go", "build", "-o", programs, "./cmd/retake", "./web/test/sample")
	var times map[string][]float64
	must(b, json.Unmarshal(output("node", "web/test/open-time.ts"), &times))
	middle := func(key string) float64 { return slices.Sorted(slices.Values(times[key]))[len(times[key])/2] }
	for _, c := range []struct {
		name string
		// most is 0 where there is no target.
		most float64
	}{{"open", 2}, {"last_step", 0}} {
		b.Run(c.name, func(b *testing.B) {
			short, long := middle(c.name+"@50"), middle(c.name+"@5000")
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(short, "ms@50")
			b.ReportMetric(long, "ms@5000")
			if b.ReportMetric(long/short, "ratio"); c.most > 0 && long > c.most*short {
				b.Errorf("%.0f ms against %.0f ms; the target is a ratio of at most %.0f", long, short, c.most)
			}
		})
	}
}
