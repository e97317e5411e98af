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

type rule struct {
	pattern     *regexp.Regexp
	replacement string
}

// A date alone is kept unless the text calls it today's: the day of a flight
// is no noise.
var builtInRules = []rule{
	{regexp.MustCompile(date + `(?:T|,? (?:at |- )?)` + clock), "<time>"},
	{regexp.MustCompile(weekday + month + ` +\d\d? ` + clock + ` \d{4}`), "<time>"},
	{regexp.MustCompile(`((?i:today|current[ _]date|current[ _]time)[^\n\d]{0,16}?)(?:` + date + `|` + clock + `)`), "$1<time>"},
	{regexp.MustCompile(`(?i)(\b(?:(?:session|trace|request)[ _-]?id|nonce|traceparent|timestamp|cch)\\?"?\s*[:=]\s*\\?"?)[\w.:-]+`), "$1<id>"},
	{regexp.MustCompile(`(?i)(\bsession\s*[:=]\s*)[\w.:-]*\d[\w.:-]*`), "$1<id>"},
}

var (
	anyDate = regexp.MustCompile(date)
	anyUUID = regexp.MustCompile(`(?i)[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}`)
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

// Text normalises a message, a result or arguments.
func (n *Normaliser) Text(text string) string {
	for _, pattern := range n.ignore {
		text = pattern.ReplaceAllLiteralString(text, "")
	}
	text = n.Folders(text)
	for _, rule := range builtInRules {
		text = rule.pattern.ReplaceAllString(text, rule.replacement)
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
	return anyUUID.ReplaceAllLiteralString(anyDate.ReplaceAllLiteralString(n.Text(text), "<time>"), "<id>")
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
