package run

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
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
	if start := FirstChars(text, limit); len(start) < len(text) {
		return start + "…"
	}
	return text
}

// FirstChars returns the first n code points of text.
func FirstChars(text string, n int) string {
	for at := range text {
		if n--; n < 0 {
			return text[:at]
		}
	}
	return text
}

// LastChars returns the last n code points of text.
func LastChars(text string, n int) string {
	start := len(text)
	for ; start > 0 && n > 0; n-- {
		_, size := utf8.DecodeLastRuneInString(text[:start])
		start -= size
	}
	return text[start:]
}

// FirstLine returns text up to its first line feed.
func FirstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// SingleSpaced trims text, and turns each stretch of white space into one blank.
func SingleSpaced(text string) string { return strings.Join(strings.Fields(text), " ") }
