package run

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns up to limit of the candidates, those most like text first.
func Nearest(text string, candidates []string, limit int) []string {
	const comparedBytes = 256
	clip := func(s string) string { return strings.ToLower(s[:min(len(s), comparedBytes)]) }
	distance := make(map[string]int, len(candidates))
	for _, candidate := range candidates {
		distance[candidate] = levenshtein.ComputeDistance(clip(text), clip(candidate))
	}
	sorted := slices.Clone(candidates)
	slices.SortStableFunc(sorted, func(a, b string) int { return distance[a] - distance[b] })
	return sorted[:min(limit, len(sorted))]
}
