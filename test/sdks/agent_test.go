package sdks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/openai/openai-go/v3"

	"github.com/retake-dev/retake/internal/testkit/world"
)

const (
	task        = "Tell Ada about her order."
	effectsFile = "effects"
	// attemptsFile gets the status of each HTTP reply, retries included.
	attemptsFile = "attempts"
)

var (
	toolNames  = []string{"look_up", "send_mail"}
	parameters = map[string]any{"type": "object", "properties": map[string]any{"about": map[string]any{"type": "string"}}}
)

// agents are tool loops that know nothing of Retake. Each returns the final text.
var agents = map[string]func(ctx context.Context, stream bool) (string, error){
	"chat": chatAgent, "responses": responsesAgent, "anthropic": anthropicAgent,
}

func TestMain(m *testing.M) { world.Main(m, map[string]func() int{"agent": runAgent}) }

func runAgent() int {
	answer, err := agents[os.Args[1]](context.Background(), os.Args[2] == "stream")
	// OpenAI's errors leave the provider's message out of their text.
	if refusal, ok := errors.AsType[*openai.Error](err); ok {
		err = errors.New(refusal.Message)
	}
	if err != nil {
		fmt.Println("the SDK failed:", err)
		return 1
	}
	fmt.Print(answer)
	return 0
}

// runTool leaves a line behind. Its result tells a recording from a fork.
func runTool(name, args string) string {
	appendLine(effectsFile, name+" "+args)
	return name + " ran in " + os.Getenv("RETAKE_MODE")
}

func noteAttempt(request *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	response, err := next(request)
	if err != nil {
		appendLine(attemptsFile, err.Error())
		return nil, err
	}
	appendLine(attemptsFile, fmt.Sprint(response.StatusCode))
	return response, nil
}

func appendLine(path, line string) {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(file, line)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		panic(err)
	}
}
