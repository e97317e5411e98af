package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	proseLabels = []string{"password", "passphrase", "token", "secret", "key"}
	// introducers stand before a label that its value follows at once: "with password X", "access token X".
	introducers = []string{"with", "and", "use", "using", "api", "access", "auth", "refresh", "session", "client"}
	// told matches what follows a label: whose it is, a link such as "is", and the value.
	told = regexp.MustCompile(`^(?i:(?:(?: (?:for|of|on)(?: [^\s,;:]{1,40}){1,3}?)?( (?:is|was)(?: now)?:?|\**:\**| to))?) +["'*` + "`" + `]*([^\s"'\\` + "`" + `]{6,512})`)
	// describes matches what is said of a secret, and is none: "sha256-hashed", "8-character", a token's address on a blockchain.
	describes = regexp.MustCompile(`(?i)^(sha|md|aes|rsa|[hre]s|base|utf|argon|pbkdf|oauth|ed)-?\d{1,5}[a-z]{0,2}(-[a-z0-9]+)*$|^\d[\d+-]*[+-][a-z-]+$|^\d+(chars|characters|digits|bytes|bits|days)$|^0x[[:xdigit:]]{40}$|[(\[{<=]\w|\(\)?$|^[\w.+-]+@[\w-]+\.[a-z.]+$`)
	uuid      = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
)

// findInProse finds a secret that a sentence gives away: "my password is X", "API key: X".
// Any word can follow there, so it asks more of a value than findLabelled does.
func findInProse(text string) (spans []span) {
	previous := ""
	for at := 0; at < len(text); at++ {
		start := at
		for at < len(text) && isNameByte(text[at]) {
			at++
		}
		word := text[start:at]
		if word == "" {
			continue
		}
		if isAmong(proseLabels, word) {
			if found, ok := toldAt(text, at, previous, word); ok {
				spans = append(spans, found)
			}
		}
		previous = word
	}
	return spans
}

// toldAt finds the value of a label that ends at at.
func toldAt(text string, at int, previous, label string) (span, bool) {
	kind := kindOfName(strings.ToLower(previous + "_" + label))
	match := told.FindStringSubmatchIndex(text[at:])
	if kind == "" || match == nil || match[2] < 0 && !isAmong(introducers, previous) {
		return span{}, false
	}
	value := strings.TrimRight(text[at+match[4]:at+match[5]], ".,;:?)*")
	found := span{at + match[4], at + match[4] + len(value), kind}
	isKey := hasDigit(value) && (isRandom(value) || uuid.MatchString(value))
	return found, (kind == "password" || isKey) && isSecret(kind, value, false) && !describes.MatchString(value)
}

func isAmong(words []string, word string) bool {
	return slices.ContainsFunc(words, func(known string) bool { return len(known) == len(word) && strings.EqualFold(known, word) })
}
