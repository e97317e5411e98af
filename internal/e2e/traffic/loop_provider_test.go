package traffic

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/testkit/world"
)

// forkByLoop returns the request that the loop sends after a recording in d.
func forkByLoop(w *world.World, d dialect) arrival {
	w.T.Helper()
	arrivals := serveInTurn(w, d.answer("Hi"), d.answer("Hi again"))
	record(w, d.ask())
	equal(w.T, "answer", w.Retake(0, "replay", "last", "--from", "0", "--driver", "loop").Stdout, "Hi again\n")
	noKeyIsOnDisk(w)
	return arrivals()[1]
}

func keysIn(header http.Header) map[string]string {
	keys := map[string]string{}
	for name := range header {
		if strings.Contains(header.Get(name), secret) {
			keys[name] = header.Get(name)
		}
	}
	return keys
}

func (d dialect) keyHeader(key string) map[string]string {
	switch d.protocol {
	case run.Anthropic:
		return map[string]string{"X-Api-Key": key}
	case run.Gemini:
		return map[string]string{"X-Goog-Api-Key": key}
	}
	return map[string]string{"Authorization": "Bearer " + key}
}

func setKeys(w *world.World) {
	w.Env = append(w.Env,
		"OPENAI_API_KEY="+secret+"OPENAI_BASE_URL", "ANTHROPIC_API_KEY="+secret+"ANTHROPIC_BASE_URL", "GEMINI_API_KEY="+secret+"GOOGLE_GEMINI_BASE_URL")
}

func TestTheLoopTakesItsProviderFromTheEnvironment(t *testing.T) {
	inEachProtocol(t, func(t *testing.T, w *world.World, d dialect) {
		setKeys(w)
		sent := forkByLoop(w, d)
		equal(t, "keys", keysIn(sent.Header), d.keyHeader(secret+d.base))
		equal(t, "has Anthropic-Version", sent.Header.Get("Anthropic-Version") != "", d.protocol == run.Anthropic)
		w.Contains(sent.URI, d.path)
	})
}

func TestTheConfigsProviderBeatsTheEnvironment(t *testing.T) {
	inEachProtocol(t, func(t *testing.T, w *world.World, d dialect) {
		setKeys(w)
		w.Config(fmt.Sprintf(`{
			"ProviderId": "mine",
			"Providers": {
				"another": {"Protocol": %[1]q, "EndPoint": "%[2]s/another", "ApiKey": "wrong"},
				"mine": {"Protocol": %[1]q, "EndPoint": "%[2]s/mine", "ApiKey": %[3]q}
			},
			"ProviderPreferences": {"mine": {"Model": "preferred"}}
		}`, d.protocol, w.Upstream.URL, secret))
		sent := forkByLoop(w, d)
		equal(t, "keys", keysIn(sent.Header), d.keyHeader(secret))
		equal(t, "path", sent.URI, "/mine"+strings.Replace(d.path, "/m:", "/preferred:", 1))
		if d.protocol != run.Gemini {
			equal(t, "model", gjson.Get(sent.Body, "model").Str, "preferred")
		}
	})
}

func TestWithNoModelTheErrorListsThoseOffered(t *testing.T) {
	w := parallelWorld(t)
	setKeys(w)
	w.Write("chat.json", `[{"role":"user","content":"Hello"},{"role":"assistant","content":"Hi"}]`)
	w.Retake(0, "import", "chat.json")
	original := w.Last()

	arrivals := serveInTurn(w, whole(`{"data":[{"id":"small"},{"id":"large"}]}`))
	w.Contains(w.Retake(2, "replay", "last", "--from", "0").Stderr, "--model", "large, small")
	equal(t, "path", arrivals()[0].URI, "/v1/models")
	equal(t, "keys", keysIn(arrivals()[0].Header), chat.keyHeader(secret+chat.base))
	equal(t, "newest run", w.Last(), original)
}
