package report

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/policy"
	"github.com/retake-dev/retake/internal/recording"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire/protocols"
)

// Inspection describes a run with all of its steps.
type Inspection struct {
	Run         RunInfo      `json:"run"`
	Checkpoints []Checkpoint `json:"checkpoints"`
	Steps       []Step       `json:"steps"`
	// FilesAfter lists what changed in the workspace after the last tool call.
	FilesAfter []File `json:"filesAfter,omitempty"`
	// Unanswered holds the messages that end an imported transcript and that no
	// model call answered.
	Unanswered []Message `json:"unanswered,omitempty"`
}

// Checkpoint describes a place to fork from.
type Checkpoint struct {
	ID     string          `json:"id"`
	Step   int             `json:"step"`
	Phase  run.Phase       `json:"phase"`
	Tool   string          `json:"tool,omitempty"`
	Args   json.RawMessage `json:"args,omitempty"`
	Source run.Source      `json:"source,omitempty"`
	Stale  bool            `json:"stale,omitempty"`
}

// Inspect describes a recording. The tools have the levels that rules give them.
func Inspect(ctx context.Context, r *recording.Recording, rules *policy.Rules) (*Inspection, error) {
	inspection := &Inspection{Run: Run(r.Run), Checkpoints: []Checkpoint{}, Steps: make([]Step, len(r.Steps))}
	for i := range r.Steps {
		inspection.Steps[i] = describeStep(ctx, r, rules, i)
	}
	for _, checkpoint := range run.Checkpoints(r.Steps) {
		inspection.Checkpoints = append(inspection.Checkpoints, describeCheckpoint(checkpoint, inspection.Steps[checkpoint.Step]))
	}
	unanswered, err := r.Read(ctx, r.Run.Unanswered)
	if err != nil {
		return nil, err
	}
	for _, raw := range gjson.ParseBytes(unanswered).Array() {
		inspection.Unanswered = append(inspection.Unanswered, messageOf(protocols.Named(run.ChatCompletions).ParseItem(raw.Raw)))
	}
	return inspection, ctx.Err()
}

func describeCheckpoint(checkpoint run.Checkpoint, step Step) Checkpoint {
	return Checkpoint{
		ID: checkpoint.ID, Step: checkpoint.Step, Phase: checkpoint.Phase,
		Tool: step.Tool, Args: step.Args, Source: step.Source, Stale: step.Stale,
	}
}
