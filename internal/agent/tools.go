package agent

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/retake-dev/retake/internal/gate"
	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/toolbox"
	"github.com/retake-dev/retake/internal/wire"
)

// Tools takes calls to the gate, and runs those that it lets through.
type Tools struct {
	Gate *gate.Gate
	// Toolbox is nil in a fork of somebody else's agent, where nothing is executed.
	Toolbox *toolbox.Toolbox
	// Watch, if set, hears of each call when it begins, and of an executed one when it ends.
	Watch func(Progress)
}

// Progress is news of one call.
type Progress struct {
	Call   wire.Call
	Source run.Source
	// Result is nil when the call begins.
	Result *toolbox.Result
	Took   time.Duration
}

// outcome is what became of one call.
type outcome struct {
	toolbox.Result
	// recorded is the result in the model's own form, if it did not come from a tool just now.
	recorded *run.Result
	handOver bool
}

// Call makes one call that no model asked for.
func (t *Tools) Call(ctx context.Context, name, args string) (toolbox.Result, error) {
	outcomes, err := t.all(ctx, []wire.Call{{Name: name, Args: args}})
	if err != nil {
		return toolbox.Result{}, err
	}
	return outcomes[0].Result, nil
}

// all makes the calls of one reply at once, except that a tool which must run
// in order waits for those before it, and is waited for.
func (t *Tools) all(ctx context.Context, calls []wire.Call) ([]outcome, error) {
	outcomes := make([]outcome, len(calls))
	var running sync.WaitGroup
	defer running.Wait()
	for i, call := range calls {
		request, inOrder := gate.ToolCall{Name: call.Name, Args: call.Args, CallID: call.ID}, false
		if t.Toolbox != nil && t.Toolbox.Find(call.Name) != nil {
			tool := t.Toolbox.Find(call.Name)
			request.Declared, inOrder = tool.Declared(), tool.InOrder
		}
		if inOrder {
			running.Wait()
		}
		verdict, err := t.Gate.Begin(request)
		if err != nil {
			return nil, err
		}
		t.watch(Progress{Call: call, Source: verdict.Source})
		switch {
		case verdict.HandOver && (t.Toolbox == nil || t.Toolbox.Find(call.Name) == nil):
			outcomes[i].handOver = true
		case !verdict.Execute:
			outcomes[i] = recordedOutcome(verdict)
		default:
			running.Go(func() { outcomes[i].Result = t.execute(ctx, call, verdict, request.Declared.Level) })
		}
		if inOrder {
			running.Wait()
		}
	}
	return outcomes, nil
}

func (t *Tools) watch(progress Progress) {
	if t.Watch != nil {
		t.Watch(progress)
	}
}

func (t *Tools) execute(ctx context.Context, call wire.Call, verdict gate.Verdict, level run.Level) toolbox.Result {
	began, started := time.Now(), ctx.Err() == nil
	if verdict.Confirmed {
		ctx = toolbox.Confirmed(ctx)
	}
	result := t.Toolbox.Call(ctx, call.Name, call.Args)
	stored := result
	stored.Text = "" // It is stored as the model's side.
	output, told := &run.Output{Value: json.RawMessage(run.JSON(stored))}, &run.Result{Text: result.Text, IsError: !result.OK}
	if failure := result.Error; failure != nil && (failure.OutcomeUnknown || failure.Code == toolbox.Cancelled && started && gate.MayChangeFiles(level)) {
		output, told = nil, nil
	}
	// If this cannot be stored, a replay's gate refuses whatever comes next.
	_ = t.Gate.EndOwn(verdict.Ticket, output, told)
	t.watch(Progress{Call: call, Source: verdict.Source, Result: &result, Took: time.Since(began)})
	return result
}

func recordedOutcome(verdict gate.Verdict) outcome {
	o := outcome{recorded: verdict.Result}
	if verdict.Source != run.SourceMocked && verdict.Source != run.SourceEdited {
		_ = json.Unmarshal(verdict.Output.Value, &o.Result) // Only a built-in tool's output has this shape.
	}
	o.OK, o.Text = !verdict.Result.IsError, verdict.Result.Text
	return o
}
