// Package agent is Retake's own loop: ask the model, take its tool calls to the
// gate, and go on until it answers.
package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/retake-dev/retake/internal/gate"
	"github.com/retake-dev/retake/internal/wire"
)

// maxModelCalls bounds one user turn.
const maxModelCalls = 200

// Conversation is a request that grows.
type Conversation struct {
	Protocol wire.Protocol
	Path     string
	Header   map[string]string
	// Body is any request of the conversation. Items take the place of its own.
	Body  string
	Items []wire.Item
	// Repeats is the recorded step that the next request is, or nil.
	Repeats *int
}

// Loop drives a conversation.
type Loop struct {
	Gate  *gate.Gate
	Model *Client
}

// Turn goes on until the model answers without calling a tool.
func (l *Loop) Turn(ctx context.Context, c *Conversation) error {
	for range maxModelCalls {
		if answered, err := l.Step(ctx, c); answered || err != nil {
			return err
		}
	}
	return fmt.Errorf("the model was called %d times without giving an answer; check the results that it is given", maxModelCalls)
}

// Step makes one model call and its tool calls, and reports whether the model answered.
func (l *Loop) Step(ctx context.Context, c *Conversation) (answered bool, err error) {
	reply, err := l.Model.Ask(ctx, c)
	if err != nil {
		return false, err
	}
	c.Items, c.Repeats = slices.Concat(c.Items, reply.Items), nil
	var answers []wire.Answer
	for _, call := range wire.Calls(reply.Items) {
		verdict, err := l.Gate.Begin(gate.ToolCall{Name: call.Name, Args: call.Args, CallID: call.ID})
		if err != nil {
			return false, err
		}
		if verdict.HandOver {
			l.Model.show(call.Args + "\n")
			answered = true
			continue
		}
		answers = append(answers, wire.Answer{Call: call, Result: *verdict.Result})
	}
	if len(answers) == 0 {
		return true, nil
	}
	c.Items = append(c.Items, c.Protocol.WithAnswers(nil, answers)...)
	return answered, nil
}
