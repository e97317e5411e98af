package conversation

import (
	"regexp"
	"slices"
	"strings"

	"github.com/retake-dev/retake/internal/run"
)

const (
	weekday = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?`
	month   = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?`
	date    = weekday + `(?:\d{4}[-/]\d\d?[-/]\d\d?|\d\d?/\d\d?/\d{4}|` + month + ` +\d\d?(?:st|nd|rd|th)?,? \d{4}|\d\d? ` + month + `,? \d{4})`
	clock   = `\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|[+-]\d\d:?\d\d))?(?: (?:UTC|GMT)(?:[+-][\d:]+)?| [A-Z]{1,3}T\b)?`
)

// rule replaces one kind of noise. Its pattern is slow, and so is tried only
// on the pieces of a text that have a sign of it.
type rule struct {
	pattern     *regexp.Regexp
	replacement string
	// never lists characters that no match holds, at which a text can be cut.
	never string
	// hasSign is true of any text with a match.
	hasSign func(string) bool
}

func (r rule) apply(text string) string {
	if !r.hasSign(text) {
		return text
	}
	var done strings.Builder
	for text != "" {
		end := len(text)
		if cut := strings.IndexAny(text, r.never); cut >= 0 {
			end = cut + 1
		}
		piece := text[:end]
		if text = text[end:]; r.hasSign(piece) {
			piece = r.pattern.ReplaceAllString(piece, r.replacement)
		}
		done.WriteString(piece)
	}
	return done.String()
}

func mentions(words ...string) func(string) bool {
	return func(text string) bool {
		text = strings.ToLower(text)
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
}

func hasClock(text string) bool {
	isDigit := func(at int) bool { return '0' <= text[at] && text[at] <= '9' }
	for at := 1; at+1 < len(text); at++ {
		if text[at] == ':' && isDigit(at-1) && isDigit(at+1) {
			return true
		}
	}
	return false
}

func hasYear(text string) bool {
	digits := 0
	for at := 0; at < len(text) && digits < len("2000"); at++ {
		if digits++; text[at] < '0' || text[at] > '9' {
			digits = 0
		}
	}
	return digits == len("2000")
}

// A date alone is kept unless the text calls it today's: the day of a flight
// is no noise.
var builtInRules = []rule{
	{regexp.MustCompile(date + `(?:T|,? (?:at |- )?)` + clock), "<time>", "\"\n", hasClock},
	{regexp.MustCompile(weekday + month + ` +\d\d? ` + clock + ` \d{4}`), "<time>", "\"\n", hasClock},
	{regexp.MustCompile(`((?i:today|current[ _]date|current[ _]time)[^\n\d]{0,16}?)(?:` + date + `|` + clock + `)`), "$1<time>", "\n", mentions("today", "current")},
	{regexp.MustCompile(`(?i)(\b(?:(?:session|trace|request)[ _-]?id|nonce|traceparent|timestamp|cch)\\?"?\s*[:=]\s*\\?"?)[\w.:-]+`), "$1<id>", ",;(", mentions("session", "trace", "request", "nonce", "timestamp", "cch")},
	{regexp.MustCompile(`(?i)(\bsession\s*[:=]\s*)[\w.:-]*\d[\w.:-]*`), "$1<id>", ",;(", mentions("session")},
}

var (
	anyDate = rule{regexp.MustCompile(date), "<time>", "\"\n:;(", hasYear}
	anyUUID = regexp.MustCompile(`(?i)[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}`)
	// uuidMiddle begins with a fixed character, and so is sought much faster than anyUUID.
	uuidMiddle = regexp.MustCompile(`-[[:xdigit:]]{4}-[[:xdigit:]]{4}-`)
)

// Normaliser removes from text what differs between two equal runs.
type Normaliser struct {
	ignore     []*regexp.Regexp
	folders    []string
	meaningful map[string]bool
}

// NewNormaliser adds the user's patterns, whose matches are dropped, and the
// folders in which the runs took place, which count as one.
func NewNormaliser(ignore []*regexp.Regexp, folders ...string) *Normaliser {
	folders = slices.DeleteFunc(slices.Clone(folders), isCommon)
	slices.SortFunc(folders, func(a, b string) int { return len(b) - len(a) })
	return &Normaliser{ignore, folders, map[string]bool{}}
}

// Respect makes the UUIDs in a model's arguments count from now on: an id that
// the model acts on is an order or a customer, not a nonce.
func (n *Normaliser) Respect(args string) {
	if !uuidMiddle.MatchString(args) {
		return
	}
	for _, id := range anyUUID.FindAllString(args, -1) {
		n.meaningful[id] = true
	}
}

// Folders replaces only the folders of the runs.
func (n *Normaliser) Folders(text string) string {
	for _, folder := range n.folders {
		text = strings.ReplaceAll(text, folder, "<folder>")
	}
	return text
}

// withoutIgnored is the only step of normalising that can leave a text blank.
func (n *Normaliser) withoutIgnored(text string) string {
	for _, pattern := range n.ignore {
		text = pattern.ReplaceAllLiteralString(text, "")
	}
	return text
}

// Text normalises a message, a result or arguments.
func (n *Normaliser) Text(text string) string {
	text = n.Folders(n.withoutIgnored(text))
	for _, rule := range builtInRules {
		text = rule.apply(text)
	}
	if !uuidMiddle.MatchString(text) {
		return strings.TrimSpace(text)
	}
	return strings.TrimSpace(anyUUID.ReplaceAllStringFunc(text, func(id string) string {
		if n.meaningful[id] {
			return id
		}
		return "<id>"
	}))
}

// Prompt normalises a system prompt or a tool's definition, where a date is
// nearly always the day of the run.
func (n *Normaliser) Prompt(text string) string {
	if text = anyDate.apply(n.Text(text)); !uuidMiddle.MatchString(text) {
		return text
	}
	return anyUUID.ReplaceAllLiteralString(text, "<id>")
}

// Refolder makes a JSON body that names the folder from name the folder to, so
// that a recording keeps to one folder. It leaves alone those that never count as one.
func Refolder(body, from, to string) string {
	if isCommon(from) || isCommon(to) {
		return body
	}
	inJSON := func(folder string) string { return strings.Trim(run.JSON(folder), `"`) }
	return strings.ReplaceAll(body, inJSON(from), inJSON(to))
}

// A root, or a folder just below it, is a part of too many other paths.
func isCommon(folder string) bool { return len(folder) <= len("/tmp") }
