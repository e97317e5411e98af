package sdks

import (
	"context"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
)

// responsesAgent leaves its history with the provider, as the SDK's examples do.
func responsesAgent(ctx context.Context, stream bool) (string, error) {
	client := openai.NewClient(option.WithMiddleware(noteAttempt))
	params := responses.ResponseNewParams{Model: "m", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String(task)}}
	for _, name := range toolNames {
		params.Tools = append(params.Tools, responses.ToolParamOfFunction(name, parameters, false))
	}
	for {
		response, err := askResponses(ctx, &client, params, stream)
		if err != nil {
			return "", err
		}
		var results responses.ResponseInputParam
		for _, item := range response.Output {
			if item.Type == "function_call" {
				call := item.AsFunctionCall()
				result := responses.ResponseInputItemParamOfFunctionCallOutput(runTool(call.Name, call.Arguments))
				result.OfFunctionCallOutput.CallID = openai.String(call.CallID)
				results = append(results, result)
			}
		}
		if len(results) == 0 {
			return response.OutputText(), nil
		}
		params.PreviousResponseID, params.Input = openai.String(response.ID), responses.ResponseNewParamsInputUnion{OfInputItemList: results}
	}
}

// askResponses checks the deltas against the final response itself, since the
// SDK's accumulator is made for WebSocket events.
func askResponses(ctx context.Context, client *openai.Client, params responses.ResponseNewParams, stream bool) (*responses.Response, error) {
	if !stream {
		return client.Responses.New(ctx, params)
	}
	events := client.Responses.NewStreaming(ctx, params)
	defer events.Close()
	var text string
	for events.Next() {
		switch event := events.Current(); event.Type {
		case "response.output_text.delta":
			text += event.AsResponseOutputTextDelta().Delta
		case "response.completed":
			response := event.AsResponseCompleted().Response
			if response.OutputText() != text {
				return nil, fmt.Errorf("the deltas say %q, and the response %q", text, response.OutputText())
			}
			return &response, nil
		case "error", "response.failed":
			return nil, fmt.Errorf("the stream failed: %s", event.RawJSON())
		}
	}
	return nil, fmt.Errorf("the stream did not complete: %w", events.Err())
}
