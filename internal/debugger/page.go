package debugger

import (
	"fmt"
	"strings"

	"github.com/retake-dev/retake/internal/display"
	"github.com/retake-dev/retake/internal/redact"
	"github.com/retake-dev/retake/internal/run"
)

// The lengths of texts, in characters.
const (
	briefText   = 160
	detailText  = 2000
	longestPage = 100_000
)

// page is an answer that is being written.
type page struct{ lines []string }

func (p *page) line(format string, args ...any) {
	p.lines = append(p.lines, strings.TrimRight(fmt.Sprintf(format, args...), " "))
}

// block quotes recorded text under a label, so that it cannot pass for the answer's own lines.
func (p *page) block(label, text string, limit int) {
	if text != "" {
		p.line("%s:\n  | %s", label, strings.ReplaceAll(clip(text, limit), "\n", "\n  | "))
	}
}

// text has no secrets, as it goes to the client's model.
func (p *page) text() string { return clip(strings.Join(p.lines, "\n"), longestPage) }

// clip redacts first: half of a secret would no longer be recognised.
func clip(text string, limit int) string { return run.Clip(redact.Text(text), limit) }

func brief(text string) string { return clip(display.OneLine(text), briefText) }
