package reporter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Model says where to reach a model that speaks Chat Completions.
type Model struct{ BaseURL, Key, Name string }

// APIError is an answer with a status other than 200.
type APIError struct {
	Status  int
	Message string
}

func (e *APIError) Error() string {
	return fmt.Sprintf("the model answered %d: %s", e.Status, e.Message)
}

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

func (m Model) complete(ctx context.Context, messages []message, tools []tool) (message, error) {
	var offered []any
	for _, tool := range tools {
		offered = append(offered, map[string]any{"type": "function", "function": tool})
	}
	body, err := m.post(ctx, map[string]any{"model": m.Name, "messages": messages, "tools": offered})
	if err != nil {
		return message{}, err
	}
	var reply struct{ Choices []struct{ Message message } }
	if json.Unmarshal(body, &reply) != nil || len(reply.Choices) == 0 {
		return message{}, fmt.Errorf("the reply is not a chat completion; check OPENAI_BASE_URL: %.200s", body)
	}
	return reply.Choices[0].Message, nil
}

func (m Model) post(ctx context.Context, payload any) ([]byte, error) {
	body, err := json.Marshal(payload)
	if err != nil {
		return nil, err
	}
	address := strings.TrimSuffix(m.BaseURL, "/") + "/chat/completions"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if m.Key != "" {
		request.Header.Set("Authorization", "Bearer "+m.Key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		var failure struct{ Error struct{ Message string } }
		_ = json.Unmarshal(reply, &failure)
		return nil, &APIError{response.StatusCode, cmp.Or(failure.Error.Message, string(reply))}
	}
	return reply, err
}
