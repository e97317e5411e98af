package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/retake-dev/retake/internal/testkit/world"
)

var demoRunID = regexp.MustCompile(`run-[0-9a-f]+`)

// shownDemo is a demo that has exited, on a machine whose providers fail the test.
type shownDemo struct {
	*world.World
	runID, output, folder string
}

func showDemo(t *testing.T, w *world.World) shownDemo {
	t.Helper()
	result := w.Retake(0, "demo")
	if result.Stderr != "" {
		t.Errorf("the demo wrote to stderr:\n%s", result.Stderr)
	}
	log := regexp.MustCompile(`The log is ~/(.*)`).FindStringSubmatch(result.Stdout)
	if log == nil {
		t.Fatalf("the demo does not name its log:\n%s", result.Stdout)
	}
	folder := filepath.Dir(filepath.Join(filepath.Dir(w.Home), log[1]))
	return shownDemo{w, demoRunID.FindString(result.Stdout), result.Stdout, folder}
}

// takeExecutions returns the tools that ran since it was last called.
func (d shownDemo) takeExecutions() []string {
	d.T.Helper()
	log := filepath.Join(d.folder, "executions.log")
	executed := strings.Fields(d.file("executions.log"))
	d.Write(log, "")
	return executed
}

func (d shownDemo) file(name string) string {
	d.T.Helper()
	data, err := os.ReadFile(filepath.Join(d.folder, name))
	if err != nil {
		d.T.Fatal(err)
	}
	return string(data)
}

func TestDemoRunsTheQueryAndTheNotificationOnce(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	for range 2 {
		d := showDemo(t, w)
		counts := map[string]int{}
		for _, tool := range d.takeExecutions() {
			counts[tool]++
		}
		want := map[string]int{
			"query_report_metadata": 1, "execute_bigquery": 1, "generate_chart_option": 3, "save_artifact": 2, "send_user_notification": 1,
		}
		if !maps.Equal(counts, want) {
			t.Errorf("executed %v, want %v", counts, want)
		}
		if outbox := d.file("outbox.txt"); strings.Count(outbox, "\n") != 1 {
			t.Errorf("the user got:\n%s", outbox)
		}
		w.Contains(d.file("revenue.chart.json"), `"type":"line"`)
		w.Contains(d.output, "model is scripted", "pie: Jan 11%", "stopped at save_artifact (write)", "(exit code 4)",
			"line: Jan", "the query ran once, and Dana was notified once", "retake ui "+d.runID)
	}
	var runs []struct{ RunID string }
	if w.JSON(&runs, "runs"); len(runs) != 6 {
		t.Errorf("two demos left %d runs, want 6", len(runs))
	}
	if litter, _ := os.ReadDir(w.Dir); len(litter) > 0 {
		t.Errorf("the demo wrote to the current folder: %v", litter)
	}
}

func TestDemoCommandsWorkAsShown(t *testing.T) {
	t.Parallel()
	d := showDemo(t, world.New(t))
	var codes []int
	for _, line := range regexp.MustCompile(`(?m)^retake (inspect|replay) (.*\\\n)*.*`).FindAllString(d.output, -1) {
		shell := d.Command()
		shell.Path, shell.Args = "/bin/sh", []string{"sh", "-c", line}
		codes = append(codes, d.Run(shell).Code)
	}
	if want := []int{0, 4, 0, 0, 0}; !slices.Equal(codes, want) {
		t.Errorf("the commands exit with %v, want %v:\n%s", codes, want, d.output)
	}
	d.Contains(d.file("revenue.chart.json"), `"type":"bar"`)
}

func TestDemoTakesTheLinesOfOcdb(t *testing.T) {
	t.Parallel()
	d := showDemo(t, world.New(t))
	d.takeExecutions()
	chart := []string{"generate_chart_option"}
	for _, from := range []string{"0", "4", "tool:generate_chart_option"} {
		for _, c := range []struct {
			flags, says string
			code        int
			executed    []string
		}{
			{"", "stopped at save_artifact", 4, chart},
			{"--tool-policy save_artifact=mock_result", "stopped at send_user_notification", 4, chart},
			{"--tool-policy reuse_result", "Dana has the pie chart.", 0, nil},
			{"--tool-policy reuse_result --tool-policy generate_chart_option=re_execute", "Dana has the pie chart.", 0, chart},
		} {
			result := d.Retake(c.code, append([]string{"replay", d.runID, "--from", from}, strings.Fields(c.flags)...)...)
			if output := result.Stdout + result.Stderr; strings.Count(output, c.says) != 1 {
				t.Errorf("--from %s %s should say %q once:\n%s", from, c.flags, c.says, output)
			}
			if strings.Contains(result.Stderr, " 0 live model calls") {
				t.Errorf("--from %s %s called no model:\n%s", from, c.flags, result.Stderr)
			}
			if executed := d.takeExecutions(); !slices.Equal(executed, c.executed) {
				t.Errorf("--from %s %s executed %v, want %v", from, c.flags, executed, c.executed)
			}
		}
	}
	d.Contains(d.Retake(0, "replay", d.runID).Stdout, "Dana has the pie chart.")
	if executed := d.takeExecutions(); len(executed) > 0 {
		t.Errorf("an offline replay executed %v", executed)
	}
}

func TestDemoIgnoresTheUsersProvidersAndRules(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Env = append(w.Env, "OPENAI_API_KEY=sk-real", "RETAKE_URL="+w.Upstream.URL, "RETAKE_MODE=fork", "HTTP_PROXY="+w.Upstream.URL)
	w.Config(`{
		"ProviderId": "mine", "Providers": {"mine": {"EndPoint": "` + w.Upstream.URL + `", "ApiKey": "sk-real"}},
		"Replay": {"Tools": {"save_artifact": {"ReplayPolicy": "mock_result"}}}
	}`)
	d := showDemo(t, w)
	w.Contains(d.output, "stopped at save_artifact")
	// Each fork is of the one before, so the mark must be handed down.
	for _, driver := range [][]string{{"--driver", "loop"}, {"--", "retake", "demo-agent"}, nil} {
		result := w.Retake(0, append([]string{"replay", "last", "--from", "10", "--model", "gpt-4o"}, driver...)...)
		w.Contains(result.Stdout, "Dana has the line chart.")
		w.Contains(result.Stderr, "1 live model call")
	}
}

// Not parallel: a process that starts while the copy is open for writing keeps it busy.
func TestDemoOutlivesItsBinary(t *testing.T) {
	w := world.New(t)
	w.Env = append(w.Env, "PATH=")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	binary, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	command := w.Command("demo", "--store", "elsewhere")
	command.Path = filepath.Join(t.TempDir(), "retake")
	if err := os.WriteFile(command.Path, binary, 0o700); err != nil {
		t.Fatal(err)
	}
	shown := w.Run(command)
	w.Contains(shown.Stdout, "go install ./cmd/retake", "--store elsewhere")
	if err := os.Remove(command.Path); err != nil {
		t.Fatal(err)
	}
	result := w.Retake(0, "replay", demoRunID.FindString(shown.Stdout), "--from", "4", "--tool-policy", "reuse_result", "--store", "elsewhere")
	w.Contains(result.Stdout, "Dana has the pie chart.")
	if _, err := os.Stat(w.Home); err == nil {
		t.Error("the demo wrote to RETAKE_HOME in spite of --store")
	}
}

func TestDemoAgentRunsOnlyUnderRetake(t *testing.T) {
	t.Parallel()
	w := world.New(t)
	w.Contains(w.Retake(2, "demo-agent").Stderr, "retake demo")
}
