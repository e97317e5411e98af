package config

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const moveIt = "move it to your own config.json, or name this file with --config"

// admitted returns what the layer may put in place of current: value, a part of
// it, or the zero Value for nothing.
func (l layer) admitted(k *key, at place, value, current reflect.Value) reflect.Value {
	if l.trusted || k.tag.Get("workspace") != "stricter" {
		return value
	}
	var allowed []string
	switch k.kind() {
	case reflect.Slice:
		return l.narrowed(at, value.Interface().([]string), current.Interface().([]string))
	case reflect.Bool:
		if allowed = []string{k.tag.Get("strict")}; value.Equal(current) {
			return value
		}
	default:
		allowed = k.enum[max(slices.Index(k.enum, k.tag.Get("loosest")), slices.Index(k.enum, current.String()), 0):]
	}
	if slices.Contains(allowed, fmt.Sprint(value)) {
		return value
	}
	l.warnf("%s is %v, and a workspace can set it only to %s; %s", at.path, value, strings.Join(allowed, " or "), moveIt)
	if l.refused != nil {
		*l.refused = true
	}
	return reflect.Value{}
}

// narrowed keeps the names that current allows. An empty list allows all, so it
// never takes the place of another.
func (l layer) narrowed(at place, names, current []string) reflect.Value {
	if len(current) == 0 {
		return reflect.ValueOf(names)
	}
	kept := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(current, func(other string) bool { return strings.EqualFold(name, other) })
	})
	if len(kept) == 0 || len(kept) < len(names) {
		l.warnf("%s from a workspace can only pick among yours (%s); %s", at.path, strings.Join(current, ", "), moveIt)
	}
	if len(kept) == 0 {
		return reflect.Value{}
	}
	return reflect.ValueOf(kept)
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
