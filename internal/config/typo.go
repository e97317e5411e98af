package config

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/retake-dev/retake/internal/run"
)

// warnUnknown reports a name that the section lacks. The top level is shared
// with other programs, so there only what looks like one of our keys is reported.
func (l layer) warnUnknown(section *key, at place, name string) {
	unknown := at.child(name).path
	if first, rest, dotted := strings.Cut(name, "."); dotted && section.find(first) != nil {
		l.warnf("unknown key %s is ignored; nest it, as in {%q: {%q: …}}", unknown, first, rest)
		return
	}
	nearest := run.Nearest(name, section.fieldNames(), 1)[0]
	if section != root() || oneTypoApart(strings.ToLower(name), strings.ToLower(nearest)) {
		l.warnf("unknown key %s is ignored; the nearest is %s", unknown, nearest)
	}
}

// oneTypoApart allows one letter added, dropped or changed, or two swapped.
func oneTypoApart(a, b string) bool {
	letters := func(s string) []rune { return slices.Sorted(slices.Values([]rune(s))) }
	distance := levenshtein.ComputeDistance(a, b)
	return distance <= 1 || distance == 2 && slices.Equal(letters(a), letters(b))
}
