package store

import (
	"encoding/json"

	"github.com/retake-dev/retake/internal/run"
)

// Rewrite copies a run, a step or a snapshot, with each body, string and raw
// JSON value that is not empty passed through a function.
func Rewrite[T any](value *T, body func(*run.Body) run.Body, text func(string) string, raw func(json.RawMessage) json.RawMessage) *T {
	return rewrite(rewriter{body, text, raw}, value)
}

// Cut says where the store would cut a body, so that what it shares with others
// is kept once. It returns the end of each piece, in sequences that grow at their ends.
func Cut(body []byte) [][]int {
	var sequences [][]int
	end := 0
	for _, parts := range split(body) {
		ends := make([]int, len(parts))
		for i, part := range parts {
			if end += len(part.data); part.afterComma {
				end++
			}
			ends[i] = end
		}
		sequences = append(sequences, ends)
	}
	return sequences
}
