package run

import (
	"fmt"
	"strings"
	"unicode"
)

// ShellQuote spells words so that a POSIX shell reads each back as it is.
func ShellQuote(words ...string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_=./:,@%+", r)
	}
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.ContainsFunc(word, special) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Printable makes recorded text safe for a terminal. Control characters and
// those that reorder text are spelled out; line feeds and tabs stay.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case r == '\n' || r == '\t':
			out.WriteRune(r)
		case unicode.IsControl(r):
			fmt.Fprintf(&out, `\x%02x`, r)
		case unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Clip shortens text to at most limit characters, and marks the cut.
func Clip(text string, limit int) string {
	count := 0
	for at := range text {
		if count++; count > limit {
			return text[:at] + "…"
		}
	}
	return text
}
