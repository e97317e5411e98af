package sdks

import (
	"context"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

func chatAgent(ctx context.Context, stream bool) (string, error) {
	client := openai.NewClient(option.WithMiddleware(noteAttempt))
	params := openai.ChatCompletionNewParams{Model: "m", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(task)}}
	for _, name := range toolNames {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: name, Parameters: parameters}))
	}
	for {
		completion, err := askChat(ctx, &client, params, stream)
		if err != nil {
			return "", err
		}
		message := completion.Choices[0].Message
		if completion.Choices[0].FinishReason != "tool_calls" {
			return message.Content, nil
		}
		params.Messages = append(params.Messages, message.ToParam())
		for _, call := range message.ToolCalls {
			params.Messages = append(params.Messages, openai.ToolMessage(runTool(call.Function.Name, call.Function.Arguments), call.ID))
		}
	}
}

func askChat(ctx context.Context, client *openai.Client, params openai.ChatCompletionNewParams, stream bool) (*openai.ChatCompletion, error) {
	if !stream {
		return client.Chat.Completions.New(ctx, params)
	}
	params.StreamOptions.IncludeUsage = openai.Bool(true)
	chunks := client.Chat.Completions.NewStreaming(ctx, params)
	defer chunks.Close()
	var accumulator openai.ChatCompletionAccumulator
	for chunks.Next() {
		if !accumulator.AddChunk(chunks.Current()) {
			return nil, fmt.Errorf("the accumulator refused %s", chunks.Current().RawJSON())
		}
	}
	return &accumulator.ChatCompletion, chunks.Err()
}
