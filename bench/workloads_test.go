package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/testkit"
)

// transcript is a conversation in Chat Completions messages. Each of the
// assistant's is the reply to one model call.
type transcript []gjson.Result

func isReply(message gjson.Result) bool { return message.Get("role").Str == "assistant" }

func (t transcript) replies() []gjson.Result {
	return slices.DeleteFunc(slices.Clone(t), func(message gjson.Result) bool { return !isReply(message) })
}

// airlineRuns returns 100 runs of gpt-4o as an airline's agent, from tau-bench.
func airlineRuns(b testing.TB) []transcript {
	b.Helper()
	data, err := os.ReadFile(testkit.DataFile(b, "airline-runs.json"))
	must(b, err)
	var compact bytes.Buffer
	must(b, json.Compact(&compact, data))
	var runs []transcript
	for _, messages := range gjson.Get(compact.String(), "#.traj").Array() {
		runs = append(runs, messages.Array())
	}
	return runs
}

// joinedRun strings runs together under one system prompt, up to a number of model calls.
func joinedRun(b testing.TB, runs []transcript, calls int) transcript {
	b.Helper()
	joined, left := transcript{runs[0][0]}, calls
	for _, message := range slices.Concat(runs...) {
		if message.Get("role").Str != "system" {
			joined = append(joined, message)
		}
		if isReply(message) {
			if left--; left == 0 {
				return joined
			}
		}
	}
	b.Fatalf("the runs hold fewer than %d model calls", calls)
	return nil
}

func must(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
