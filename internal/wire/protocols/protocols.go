// Package protocols finds the wire.Protocol for a path or a name.
package protocols

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/anthropic"
	"github.com/retake-dev/retake/internal/wire/chat"
	"github.com/retake-dev/retake/internal/wire/gemini"
	"github.com/retake-dev/retake/internal/wire/responses"
)

// All lists every protocol.
var All = []wire.Protocol{chat.Protocol{}, responses.Protocol{}, anthropic.Protocol{}, gemini.Protocol{}}

// Named returns the protocol of that name, or nil.
func Named(name run.Protocol) wire.Protocol {
	for _, protocol := range All {
		if protocol.Name() == name {
			return protocol
		}
	}
	return nil
}

var (
	anthropicPath = regexp.MustCompile(`/messages$|/model/.+/invoke$|/models/.+:(rawPredict|streamRawPredict)$`)
	geminiPath    = regexp.MustCompile(`/(models|tunedModels|endpoints)/.+:(generateContent|streamGenerateContent)$`)
	// storedMessages belong to an OpenAI thread or stored completion.
	storedMessages = regexp.MustCompile(`/(threads|completions)/[^/]+/messages$`)
	tokenCount     = regexp.MustCompile(`/count[_-]tokens(:rawPredict)?$|/responses/input_tokens$|:(countTokens|computeTokens)$`)
	harmlessPost   = regexp.MustCompile(`/(embeddings|moderations)$|:(embedContent|batchEmbedContents)$`)
	// harmlessGet is the base URL, a list of models, or one model, whose name may have an owner.
	harmlessGet = regexp.MustCompile(`^/(v\d\w*)?$|/models(/[^/]+){0,2}$`)
)

// ForPath returns the protocol of the model calls at path, or nil for any other
// path. The path may have a query and any prefix.
func ForPath(path string) wire.Protocol {
	switch route := routeOf(path); {
	case strings.HasSuffix(route, "/chat/completions"):
		return chat.Protocol{}
	case strings.HasSuffix(route, "/responses"):
		return responses.Protocol{}
	case tokenCount.MatchString(route), storedMessages.MatchString(route):
		return nil
	case anthropicPath.MatchString(route):
		return anthropic.Protocol{}
	case geminiPath.MatchString(route):
		return gemini.Protocol{}
	}
	return nil
}

// Harmless reports whether a request can neither hide a tool call nor have an
// effect, so that a replay may send it without asking.
func Harmless(method, path string) bool {
	switch route := routeOf(path); method {
	case http.MethodHead, http.MethodOptions:
		return true
	case http.MethodGet:
		return harmlessGet.MatchString(route) && ForPath(route) == nil
	case http.MethodPost:
		return harmlessPost.MatchString(route) || tokenCount.MatchString(route)
	}
	return false
}

// routeOf returns a path as a server would route it: unescaped and clean, without its query.
func routeOf(target string) string {
	route, _, _ := strings.Cut(target, "?")
	if unescaped, err := url.PathUnescape(route); err == nil {
		route = unescaped
	}
	return path.Clean("/" + route)
}
