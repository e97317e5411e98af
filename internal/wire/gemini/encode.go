package gemini

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// googleEnding is what ends an event from Google.
const googleEnding = "\r\n\r\n"

// Encode implements wire.Protocol.
func (Protocol) Encode(path string, reply *wire.Reply, stream bool) string {
	switch {
	case stream:
		var events strings.Builder
		for _, response := range chunksOf(reply) {
			events.WriteString(newEvent(response, googleEnding))
		}
		return events.String()
	case answersInChunks(path):
		return rawjson.Array(chunksOf(reply))
	}
	return withContent(envelopeOf(reply), replyParts(reply))
}

// chunksOf gives each word a chunk. All from the first call on is in the last.
func chunksOf(reply *wire.Reply) []string {
	parts := replyParts(reply)
	firstCall := slices.IndexFunc(parts, isCall)
	if firstCall < 0 {
		firstCall = len(parts)
	}
	var pieces []string
	for _, part := range parts[:firstCall] {
		pieces = append(pieces, wordsOf(part)...)
	}
	final := parts[firstCall:]
	if n := len(pieces); len(final) == 0 && n > 0 {
		pieces, final = pieces[:n-1], pieces[n-1:]
	}
	var chunks []string
	for _, piece := range pieces {
		chunks = append(chunks, withIdentity(openChunk(piece), reply.ID, reply.Model))
	}
	return append(chunks, withContent(envelopeOf(reply), final))
}

func wordsOf(part string) []string {
	if !isBareText(part) {
		return []string{part}
	}
	var words []string
	blank := rawjson.Set(part, "text", "")
	for word := range strings.SplitAfterSeq(gjson.Get(part, "text").Str, " ") {
		if word != "" {
			words = append(words, rawjson.Set(blank, "text", word))
		}
	}
	return words
}

// openChunk returns a response that does not end the reply.
func openChunk(parts ...string) string {
	return `{"candidates":[{"content":` + modelContent(parts) + `,"index":0}]}`
}

// newEvent puts the data on one line, since Google's SDKs do not join several.
func newEvent(response, ending string) string {
	return "data: " + rawjson.Compact(response) + ending
}
