package config

import (
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const moveIt = "move it to your own config.json, or name this file with --config"

// admits reports whether the layer may put value in place of current.
func (l layer) admits(k *key, at place, value, current reflect.Value) bool {
	if l.trusted || k.tag.Get("workspace") != "stricter" {
		return true
	}
	loosest := max(slices.Index(k.enum, k.tag.Get("loosest")), slices.Index(k.enum, current.String()), 0)
	if slices.Index(k.enum, value.String()) >= loosest {
		return true
	}
	l.warnf("%s is %s, and a workspace can set it only to %s; %s",
		at.path, value.String(), strings.Join(k.enum[loosest:], " or "), moveIt)
	return false
}

var variable = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// expand replaces each ${VAR}, and names one that is not set. A workspace's
// text is left alone: it could copy a secret into a request.
func (l layer) expand(at place, text string) (expanded, unset string) {
	expanded = variable.ReplaceAllStringFunc(text, func(reference string) string {
		if !l.trusted {
			l.warnf("%s holds %s, which is not expanded in a workspace's file; %s", at.path, reference, moveIt)
			return reference
		}
		name := strings.Trim(reference, "${}")
		value, ok := os.LookupEnv(name)
		if !ok {
			unset = name
			l.warnf("%s uses %s, which is not set and counts as empty", at.path, reference)
		}
		return value
	})
	return expanded, unset
}
