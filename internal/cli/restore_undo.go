package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/retake-dev/retake/internal/recording"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/store"
	"github.com/retake-dev/retake/internal/workspace"
)

func isUndo(r *run.Run) bool { return strings.HasPrefix(r.ID, store.UndoPrefix) }

// familyOf names the run whose children record the applies and restores of a live run.
func familyOf(live *run.Run) string {
	if isUndo(live) {
		return live.ParentID
	}
	return live.ID
}

func (r *rewrite) liveAncestor(ctx context.Context, of *run.Run) (*run.Run, error) {
	var err error
	for err == nil && of.Mode == run.Fork {
		of, err = r.store.Run(ctx, of.ParentID)
	}
	return of, err
}

func filesAtEnd(ctx context.Context, recorded *recording.Recording) ([]run.SnapshotID, error) {
	ids, err := recorded.Files(ctx, len(recorded.Steps))
	if len(ids) == 0 {
		return nil, err
	}
	return append(ids, recorded.Run.FilesAfter), nil
}

// versions finds all that Retake has left in a live run's workspace.
func (r *rewrite) versions(ctx context.Context, live *run.Run, target []run.SnapshotID) (workspace.Versions, error) {
	versions := workspace.Versions{Target: target}
	recorded, err := recording.Load(ctx, r.store, live.ID)
	if err != nil {
		return versions, err
	}
	if versions.Left, err = filesAtEnd(ctx, recorded); err != nil {
		return versions, err
	}
	// A continued run's first snapshot has what the user did between the runs, which Retake did not leave.
	if len(target) > 0 && len(versions.Left) > 0 && target[0] != versions.Left[0] {
		later := slices.DeleteFunc(recorded.Changes(0, len(recorded.Steps)), func(id run.SnapshotID) bool { return id < target[0] })
		versions.Left = slices.Concat(target[:1], later, []run.SnapshotID{live.FilesAfter})
	}
	children, err := r.store.Runs(ctx, store.Filter{ParentID: familyOf(live)})
	if err != nil {
		return versions, err
	}
	for _, child := range slices.Backward(children) {
		if !isUndo(child) || !child.StartedAt.After(live.StartedAt) {
			continue
		}
		undo, err := recording.Load(ctx, r.store, child.ID)
		if err != nil {
			return versions, err
		}
		versions.Since = append(versions.Since, undo.Changes(0, len(undo.Steps))...)
	}
	return versions, nil
}

// saveUndo stores a plan as a run of one tool call, which restore can roll back like any other.
func (r *rewrite) saveUndo(ctx context.Context, plan *workspace.Plan, live, source *run.Run) (id string, err error) {
	before, changes, err := plan.Save(ctx)
	if err != nil {
		return "", err
	}
	now := time.Now()
	_, random, _ := strings.Cut(run.NewID(run.Live), "-")
	undo := &run.Run{
		ID: store.UndoPrefix + random, Mode: run.Live, Status: run.Completed, Agent: "retake " + r.verb,
		StartedAt: now, EndedAt: now, ParentID: familyOf(live), Workspace: live.Workspace, FilesBefore: before,
	}
	step := &run.Step{Kind: run.ToolStep, Parent: run.NoStep, Source: run.SourceLive, StartedAt: now, EndedAt: now, Call: &run.Call{
		Name: r.verb, Caller: run.NoStep, Args: `{"run":` + run.JSON(source.ID) + `}`, Level: run.Write,
		Result: &run.Result{Text: "done"}, Files: changes,
	}}
	if err := r.store.CreateRun(ctx, undo); err != nil {
		return "", err
	}
	return undo.ID, r.store.SaveSteps(ctx, undo.ID, step)
}
