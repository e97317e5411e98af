package redact

import (
	"regexp"
	"strings"
	"sync"
)

// shape is a kind of secret that its own text gives away. Each pattern begins
// with a literal, which makes it quick to look for. If it has a group, that is the secret.
type shape struct {
	kind string
	// pattern compiles on first use, as most commands redact nothing.
	pattern func() *regexp.Regexp
	// accepts is nil where every match is a secret.
	accepts func(string) bool
}

func newShape(kind, pattern string, accepts func(string) bool) shape {
	return shape{kind, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) }), accepts}
}

// Of two shapes that match the same text, the first names it.
var shapes = []shape{
	newShape("anthropic-key", `sk-ant-[\w-]{20,}`, nil),
	newShape("openai-key", `sk-(?:proj|svcacct|admin)-[\w-]{20,}`, nil),
	newShape("api-key", `sk-[\w-]{20,}`, isRandom),
	newShape("api-key", `gsk_[A-Za-z0-9]{40,}`, nil),
	newShape("api-key", `xai-[A-Za-z0-9]{40,}`, nil),
	newShape("google-key", `AIza[\w-]{35,}`, nil),
	newShape("google-key", `ya29\.[\w.-]{30,}[\w-]`, nil),
	newShape("aws-key", `AKIA[A-Z0-9]{16}\b`, nil),
	newShape("aws-key", `ASIA[A-Z0-9]{16}\b`, isDistinctive),
	newShape("github-token", `gh[pousr]_[A-Za-z0-9]{30,}`, nil),
	newShape("github-token", `github_pat_\w{30,}`, nil),
	newShape("gitlab-token", `glpat-[\w-]{20,}`, nil),
	newShape("huggingface-token", `hf_[A-Za-z0-9]{34,}`, nil),
	newShape("npm-token", `npm_[A-Za-z0-9]{36,}`, nil),
	newShape("pypi-token", `pypi-AgE[\w-]{50,}`, nil),
	newShape("slack-token", `xox[abeprs]-\d[\w-]{15,}`, nil),
	newShape("slack-token", `hooks\.slack\.com/services/(T\w+/B\w+/\w{20,})`, nil),
	newShape("stripe-key", `sk_(?:live|test)_[A-Za-z0-9]{16,}`, nil),
	newShape("stripe-key", `rk_(?:live|test)_[A-Za-z0-9]{16,}`, nil),
	newShape("stripe-key", `whsec_[A-Za-z0-9]{24,}`, nil),
	newShape("jwt", `eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`, nil),
	// A tool may have numbered the key's lines, or cut off its end.
	newShape("private-key", `-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:[^-]|-[^-])*-----END [A-Z ]*-----|(?:(?:\s|\\[nr]|\d+[:|→\t])*[A-Za-z0-9+/=]{16,})+)`, base64Line.MatchString),
	newShape("token", `Bearer +([\w.~+/-]{15,}[\w~+/-]=*)`, isDistinctive),
	newShape("password", `Basic +([A-Za-z0-9+/]{12,}=*)`, isBasicLogin),
	newShape("token", `Authorization`+credentials, isRandom),
	newShape("token", `authorization`+credentials, isRandom),
	newShape("password", `://[^\s:/"'\\\[]*:([^\s/"'\\]{3,})@[\w\[]`, isLiteral),
	newShape("token", `://([\w-]{24,})@\w`, isRandom),
	newShape("password", `curl [^\n|]{0,200}?(?:-u|--user) +["']?[^\s:"'\\]+:([^\s"'\\]{3,})`, isLiteral),
	newShape("password", `<password>([^\s<]{6,})</`, isLiteral),
	newShape("secret", `\?(?:key|sig)=([\w%+/=-]{16,})`, isRandom),
	newShape("secret", `&(?:key|sig|X-Amz-Signature|X-Goog-Signature)=([\w%+/=-]{16,})`, isRandom),
}

// credentials matches the rest of an Authorization header, in any scheme.
const credentials = `["'\\]*: *["'\\]*(?:[A-Za-z]+ +)?([\w.~+/-]{15,}[\w~+/-]=*)`

var (
	base64Line = regexp.MustCompile(`[A-Za-z0-9+/]{32}`)
	longWord   = regexp.MustCompile(`[A-Za-z0-9]{16}`)
	// noWord matches an escape, a terminal's colour or the minus of a diff, at the end of a text.
	noWord = regexp.MustCompile(`(?:\\.|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2}|\[[\d;]*[mK]|(?:^|\s)-)$`)
)

func isLiteral(value string) bool { return !isPlaceholder(value) }

func isRandom(value string) bool { return isDistinctive(value) && longWord.MatchString(value) }

func findShapes(text string) (spans []span) {
	for _, s := range shapes {
		prefix, _ := s.pattern().LiteralPrefix()
		if !strings.Contains(text, prefix) {
			continue
		}
		for _, match := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
			start, end := match[len(match)-2], match[len(match)-1]
			inWord := isAlphanumeric(prefix[0]) && continuesWord(text, match[0])
			if !inWord && (s.accepts == nil || s.accepts(text[start:end])) {
				spans = append(spans, span{start, end, s.kind})
			}
		}
	}
	return spans
}

// continuesWord tells the "sk-" of "task-" or of base64 from a key's.
func continuesWord(text string, at int) bool {
	const lookBack = 24
	return at > 0 && isNameByte(text[at-1]) && !noWord.MatchString(text[max(0, at-lookBack):at])
}

func isAlphanumeric(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

func isNameByte(c byte) bool { return isAlphanumeric(c) || c == '_' || c == '-' }
