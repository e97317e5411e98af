package retake

import (
	"context"
	"errors"
	"fmt"
)

// ErrRefused matches, with errors.Is, the error of a call that Retake did not
// let run. It is not the tool's own error: end the turn, and do not retry.
var ErrRefused = errors.New("retake refused the call")

// call is one call of a tool under Retake.
type call[A, R any] struct {
	gate     gate
	scope    scope
	tool     declaration
	function func(context.Context, A) (R, error)
}

func (c call[A, R]) run(ctx context.Context, args A) (R, error) {
	var result R
	answer, err := c.gate.begin(ctx, c.tool, args, c.scope)
	if err != nil {
		return c.undecided(ctx, args, err)
	}
	switch answer.Action {
	case "execute":
		if answer.Args != nil && string(answer.Args) != "null" {
			if args, err = decode[A](answer.Args); err != nil {
				return c.unfit(ctx, answer.Ticket, fmt.Errorf("the new arguments do not fit %T: %w", args, err))
			}
		}
		return c.execute(ctx, answer.Ticket, args)
	case "return":
		if result, err = decodeResult[R](answer.Output); err != nil {
			return c.unfit(ctx, answer.Ticket, fmt.Errorf("the supplied result does not fit %T: %w", result, err))
		}
		return result, nil
	case "fail":
		return result, errors.New(answer.Error)
	case "refuse":
		return c.refuse(errors.New(answer.Error))
	}
	return c.undecided(ctx, args, fmt.Errorf("the gate answered with the unknown action %q; use an SDK as new as Retake", answer.Action))
}

// undecided handles a call that the gate gave no decision on. A live run goes
// on. RETAKE_MODE says nothing of a gate from the context, which may be a fork's.
func (c call[A, R]) undecided(ctx context.Context, args A, cause error) (R, error) {
	if Mode() != "record" || c.scope.gate != "" {
		return c.refuse(cause)
	}
	warnUnrecorded(c.tool.Name, cause)
	return c.function(c.scope.inside(ctx, c.scope.parent), args)
}

func (c call[A, R]) execute(ctx context.Context, ticket string, args A) (R, error) {
	// The report is deferred so that a panic leaves the outcome unknown.
	report := ending{Ticket: ticket, Unknown: true}
	defer func() {
		if err := c.gate.end(ctx, report); err != nil {
			warnUnrecorded(c.tool.Name, err)
		}
	}()
	result, err := c.function(c.scope.inside(ctx, ticket), args)
	if err == nil {
		if output, encodeErr := encode(result); encodeErr == nil {
			report = ending{Ticket: ticket, Output: output}
		} else {
			warnUnrecorded(c.tool.Name, fmt.Errorf("its result is not JSON: %w", encodeErr))
		}
	} else if ctx.Err() == nil {
		report = ending{Ticket: ticket, Error: new(err.Error())}
	}
	return result, err
}

func (c call[A, R]) unfit(ctx context.Context, ticket string, cause error) (R, error) {
	return c.refuse(errors.Join(cause, c.gate.end(ctx, ending{Ticket: ticket, Unfit: cause.Error()})))
}

func (c call[A, R]) refuse(cause error) (R, error) { //nolint:unparam // It has the shape of Execute, to be returned as it is.
	var none R
	return none, fmt.Errorf("%w of %s: %w", ErrRefused, c.tool.Name, cause)
}
