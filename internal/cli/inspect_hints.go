package cli

import (
	"fmt"
	"slices"

	"github.com/retake-dev/retake/internal/report"
	"github.com/retake-dev/retake/internal/run"
)

func (a *app) hintsAfterSteps(inspection *report.Inspection) [][2]string {
	id := inspection.Run.RunID
	if len(inspection.Steps) == 0 {
		return [][2]string{{a.commandLine("runs"), "This run has no steps: no model request has reached Retake"}}
	}
	var hints [][2]string
	if slices.ContainsFunc(inspection.Steps, func(s report.Step) bool { return s.Level == run.Undeclared.String() }) {
		hints = append(hints, [2]string{a.commandLine("inspect", id, "--tools"), "Give the undeclared tools a level"})
	}
	step, why := stepOfInterest(inspection.Steps)
	at := inspection.Checkpoints[slices.IndexFunc(inspection.Checkpoints, func(c report.Checkpoint) bool { return c.Step == step })]
	return append(hints,
		[2]string{a.commandLine("inspect", id, "--checkpoint", at.ID), fmt.Sprintf("See all of step %d, %s", step, why)},
		a.planHint(id, at.ID),
	)
}

func (a *app) planHint(runID, checkpointID string) [2]string {
	return [2]string{a.commandLine("replay", runID, "--from", checkpointID, "--plan"), "See what a fork from there would reuse, execute or block"}
}

// stepOfInterest picks the step that the user most likely came for.
func stepOfInterest(steps []report.Step) (step int, why string) {
	// A failed request that was sent again is not where the run went wrong.
	retried := map[int]bool{}
	for _, s := range slices.Backward(steps) {
		failed := s.Outcome == report.Errored || s.Outcome == report.CutOff
		switch {
		case s.Outcome == report.Blocked && s.Source != run.SourceHistory:
			return s.Step, "where the fork was stopped"
		case failed && s.Source != run.SourceHistory && (s.Kind != run.ModelStep || !retried[s.Thread]):
			return s.Step, "which failed"
		case s.Kind == run.ModelStep:
			retried[s.Thread] = s.Retry
		}
	}
	for _, s := range slices.Backward(steps) {
		if s.Kind == run.ToolStep {
			return s.Step, "the last tool call"
		}
	}
	return len(steps) - 1, "the last one"
}
