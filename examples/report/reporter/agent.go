// Package reporter is a small agent with one tool at each side-effect level.
// It writes its files to the current folder.
package reporter

import (
	"context"
	"errors"
	"fmt"

	"github.com/retake-dev/retake"
)

// SampleRequest is a request that the agent's sample data can answer.
const SampleRequest = "Send Dana a chart of the revenue trend."

const systemPrompt = "You make reports. Look the report up, query its data, draw a chart, save it, and notify the user."

const maxModelCalls = 20

// Run works on a request until the model answers without calling a tool.
func Run(ctx context.Context, model Model, request string) (string, error) {
	tools := defineTools()
	messages := []message{{Role: "system", Content: systemPrompt}, {Role: "user", Content: request}}
	for range maxModelCalls {
		reply, err := model.complete(ctx, messages, tools)
		if err != nil || len(reply.ToolCalls) == 0 {
			return reply.Content, err
		}
		messages = append(messages, reply)
		for _, call := range reply.ToolCalls {
			result, err := callTool(retake.WithCallID(ctx, call.ID), tools, call)
			// A refusal ends a replay. Any other error is the tool's own, for the model to see.
			if errors.Is(err, retake.ErrRefused) {
				return "", err
			} else if err != nil {
				result = "error: " + err.Error()
			}
			messages = append(messages, message{Role: "tool", ToolCallID: call.ID, Content: result})
		}
	}
	return "", fmt.Errorf("the model gave no answer in %d calls; ask for less at once", maxModelCalls)
}

func callTool(ctx context.Context, tools []tool, call toolCall) (string, error) {
	for _, tool := range tools {
		if tool.Name == call.Function.Name {
			return tool.call(ctx, call.Function.Arguments)
		}
	}
	return "", fmt.Errorf("there is no tool %q; use one of those offered", call.Function.Name)
}
