package redact

import (
	"regexp"
	"strings"
)

var (
	// cookieHeader matches what follows the "ookie" of a header, a field, document.cookie or curl's flag. Its group is the list.
	cookieHeader = regexp.MustCompile(`^(?i:s?["'\\]*(?: *[:=] *\[?| +)["'\\]*)(` + cookieList + `)`)
	wholeList    = regexp.MustCompile(`^` + cookieList)
	// setCookie knows a Set-Cookie by its attributes, as in Node's array of them, where no name goes with it.
	setCookie  = regexp.MustCompile(`^` + cookiePair + `; ?(?i:path=/|domain=|expires=|max-age=|samesite=|httponly|secure\b)`)
	cookieName = regexp.MustCompile(`(?i)(^|[_-])cookies?$`)
)

const (
	cookiePair = `[\w.-]{1,64}=[\w.%+/=:|~*!$@-]*`
	cookieList = cookiePair + `(?:; ?` + cookiePair + `)*`
)

// findCookies finds the values of cookies that could open a session. key is the JSON key whose value the text is.
func findCookies(key, text string) (spans []span) {
	if strings.Contains(text, "=") && (cookieName.MatchString(key) || setCookie.MatchString(text)) {
		spans = cookieValues(wholeList.FindString(text), 0)
	}
	for _, word := range []string{"ookie", "OOKIE"} {
		for at := 0; ; {
			gap := strings.Index(text[at:], word)
			if gap < 0 {
				break
			}
			at += gap + len(word)
			if match := cookieHeader.FindStringSubmatchIndex(text[at:]); match != nil {
				spans = append(spans, cookieValues(text[at+match[2]:at+match[3]], at+match[2])...)
				at += match[3]
			}
		}
	}
	return spans
}

// cookieValues leaves a setting such as theme=dark. at is the list's place in its text.
func cookieValues(list string, at int) (spans []span) {
	for pair := range strings.SplitSeq(list, ";") {
		name, value, _ := strings.Cut(pair, "=")
		name, start := strings.ToLower(strings.TrimSpace(name)), at+len(name)+1
		if value = strings.TrimRight(value, "."); name != "path" && name != "domain" && isSecret("cookie", value, true) {
			spans = append(spans, span{start, start + len(value), "cookie"})
		}
		at += len(pair) + 1
	}
	return spans
}
