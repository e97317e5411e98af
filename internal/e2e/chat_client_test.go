package e2e

import (
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/protocols"
)

// askChat is one model call of a test's program. settings is the request without its messages.
func askChat(settings string, items []wire.Item) (*wire.Reply, error) {
	protocol := protocols.Named(run.ChatCompletions)
	body := strings.NewReader(protocol.WithItems(settings, items))
	response, err := http.Post(os.Getenv("OPENAI_BASE_URL")+"/chat/completions", "application/json", body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// A program acts on a reply that has its last event, however the connection ends.
	data, _ := io.ReadAll(response.Body)
	return wire.ReadReply(protocol, string(data)), nil
}
