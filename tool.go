package retake

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
)

// DebugToolOptions describes a tool with arguments A and result R. Both must
// survive a round trip through encoding/json.
type DebugToolOptions[A, R any] struct {
	// Name is the name that the model sees. It is required.
	Name string
	// SideEffectLevel is undeclared when empty.
	SideEffectLevel SideEffectLevel
	// DefaultReplayPolicy is the level's default when empty.
	DefaultReplayPolicy ReplayPolicy
	// Execute does the tool's work. It is required.
	Execute func(context.Context, A) (R, error)
}

// DebugToolDef is a wrapped tool. Changing its fields does not change what it
// declares to Retake.
type DebugToolDef[A, R any] struct {
	Name                string
	SideEffectLevel     SideEffectLevel
	DefaultReplayPolicy ReplayPolicy
	// Execute calls the tool, or returns what Retake supplies in its place. It is
	// safe for concurrent use if the wrapped function is.
	Execute func(context.Context, A) (R, error)
}

// DefineDebugTool wraps a tool and, under Retake, announces it. It panics if
// the options lack a name or a function, or hold an unknown level or policy.
func DefineDebugTool[A, R any](options DebugToolOptions[A, R]) DebugToolDef[A, R] {
	options.check()
	tool := declaration{options.Name, options.SideEffectLevel, options.DefaultReplayPolicy}
	announcedTo := os.Getenv(urlVariable)
	if announcedTo != "" {
		gate(announcedTo).announce(tool)
	}
	execute := func(ctx context.Context, args A) (R, error) {
		scope := scopeOf(ctx)
		// A program that clears its environment must not slip out of a replay.
		url := cmp.Or(scope.gate, os.Getenv(urlVariable), announcedTo)
		if url == "" {
			return options.Execute(ctx, args)
		}
		return call[A, R]{gate(url), scope, tool, options.Execute}.run(ctx, args)
	}
	return DebugToolDef[A, R]{tool.Name, tool.Level, tool.Policy, execute}
}

func (o DebugToolOptions[A, R]) check() {
	switch {
	case strings.TrimSpace(o.Name) == "":
		panic("retake: a tool has no Name; give it the name that the model sees")
	case o.Execute == nil:
		panic(fmt.Sprintf("retake: tool %q has no Execute function", o.Name))
	case o.SideEffectLevel != "" && !slices.Contains(levels, o.SideEffectLevel):
		panic(fmt.Sprintf("retake: tool %q has the unknown SideEffectLevel %q; use one of %q", o.Name, o.SideEffectLevel, levels))
	case o.DefaultReplayPolicy != "" && !slices.Contains(policies, o.DefaultReplayPolicy):
		panic(fmt.Sprintf("retake: tool %q has the unknown DefaultReplayPolicy %q; use one of %q", o.Name, o.DefaultReplayPolicy, policies))
	}
}
