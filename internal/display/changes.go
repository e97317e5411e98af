package display

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/retake-dev/retake/internal/run"
)

// Span is a piece of two compared texts. With neither flag, both have it.
type Span struct {
	Text           string
	Removed, Added bool
}

// Changes writes an indented label and, beside it, spans as one paragraph, with
// [-removed-] and {+added+} text marked as git's word diff marks it.
func (s *Screen) Changes(label string, spans ...Span) {
	const indent, labelWidth = "  ", 10
	var text strings.Builder
	for _, span := range spans {
		words := run.Printable(span.Text)
		style := plain
		switch {
		case span.Removed:
			words, style = "[-"+words+"-]", red
		case span.Added:
			words, style = "{+"+words+"+}", green
		}
		// Line ends stay visible, as they may be all that differs.
		text.WriteString(s.paint(style, strings.NewReplacer("\n", "↵", "\t", "⇥").Replace(words)))
	}
	label = OneLine(label)
	if ansi.StringWidth(label) >= labelWidth {
		s.write(indent + s.paint(faint, label))
		label = ""
	}
	for line := range strings.SplitSeq(ansi.Wrap(text.String(), max(s.width-len(indent)-labelWidth, minColumn), ""), "\n") {
		s.write(indent + s.paint(faint, label) + strings.Repeat(" ", labelWidth-ansi.StringWidth(label)) + line)
		label = ""
	}
}
