package reporter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/retake-dev/retake"
)

// LogFile gets a tool's name, on a line of its own, each time its code runs.
const LogFile = "executions.log"

// defineTools says what each tool does to the world. That is all that Retake
// needs: the level decides whether a fork reuses a result, runs the tool or stops.
func defineTools() []tool {
	return []tool{
		define("query_report_metadata", retake.ReadOnly, queryReportMetadata,
			"Find the table and the columns of a report.",
			`{"report":{"type":"string"}}`),
		define("execute_bigquery", retake.ExpensiveRead, executeBigQuery,
			"Run a SQL query. Each one is billed.",
			`{"sql":{"type":"string"}}`),
		define("generate_chart_option", retake.None, generateChartOption,
			"Make a chart from labels and values.",
			`{"type":{"type":"string","enum":["pie","bar","line"]},
			  "labels":{"type":"array","items":{"type":"string"}},"values":{"type":"array","items":{"type":"number"}}}`),
		define("save_artifact", retake.Write, saveArtifact,
			"Save a chart under a name, and get its path.",
			`{"name":{"type":"string"},"chart":{"type":"object","description":"as generate_chart_option returned it"}}`),
		define("send_user_notification", retake.ExternalIrreversible, sendUserNotification,
			"Send a user a message. It cannot be taken back.",
			`{"to":{"type":"string"},"text":{"type":"string"}}`),
	}
}

// tool is what the model is told of a tool, and the way to call it.
type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`

	call func(ctx context.Context, args string) (string, error)
}

func define[A, R any](name string, level retake.SideEffectLevel, work func(A) (R, error), description, properties string) tool {
	wrapped := retake.DefineDebugTool(retake.DebugToolOptions[A, R]{
		Name:            name,
		SideEffectLevel: level,
		Execute: func(_ context.Context, args A) (result R, err error) {
			if err := appendLine(LogFile, name); err != nil {
				return result, err
			}
			return work(args)
		},
	})
	return tool{
		Name: name, Description: description,
		Parameters: json.RawMessage(`{"type":"object","properties":` + properties + `}`),
		call: func(ctx context.Context, encoded string) (string, error) {
			var args A
			if err := json.Unmarshal([]byte(encoded), &args); err != nil {
				return "", fmt.Errorf("the arguments do not fit the tool's parameters: %w", err)
			}
			result, err := wrapped.Execute(ctx, args)
			if err != nil {
				return "", err
			}
			text, err := json.Marshal(result)
			return string(text), err
		},
	}
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, line)
	return errors.Join(err, file.Close())
}
