package retake

import (
	"context"
	"os"
)

const (
	urlVariable  = "RETAKE_URL"
	modeVariable = "RETAKE_MODE"
)

// Mode returns RETAKE_MODE: "record", "replay" or "fork", and "" outside
// Retake. Use it to skip effects that are not tools, such as posting the answer.
func Mode() string { return os.Getenv(modeVariable) }

// scope is what a context says about the next call.
type scope struct {
	gate   string
	callID string
	// parent is the ticket of the wrapped call that is executing.
	parent string
}

type scopeKey struct{}

func scopeOf(ctx context.Context) scope {
	found, _ := ctx.Value(scopeKey{}).(scope)
	return found
}

// WithGate sends the calls made with the returned context, and those inside
// them, to the gate at url and not to RETAKE_URL. It is for a process that
// serves live turns and forks at once. An empty url changes nothing.
func WithGate(ctx context.Context, url string) context.Context {
	current := scopeOf(ctx)
	if url == "" || url == current.gate {
		return ctx
	}
	// The parent is dropped: a ticket means nothing to another gate.
	return context.WithValue(ctx, scopeKey{}, scope{gate: url, callID: current.callID})
}

// WithCallID names the model's id of the call about to be made, so that Retake
// need not pair the two by name and arguments. Calls inside it do not inherit the id.
func WithCallID(ctx context.Context, id string) context.Context {
	current := scopeOf(ctx)
	current.callID = id
	return context.WithValue(ctx, scopeKey{}, current)
}

// inside returns the context for the function of the call with the given ticket.
func (s scope) inside(ctx context.Context, ticket string) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope{gate: s.gate, parent: ticket})
}
