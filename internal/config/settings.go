package config

import (
	"cmp"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/retake-dev/retake/internal/run"
)

// Setting is one value and where it came from.
type Setting struct {
	// Key is a dotted path. A name that holds a dot or a space is quoted.
	Key string `json:"key"`
	// Value is JSON text, with secrets hidden.
	Value string `json:"value"`
	// Origin is "default", or the files that set the value.
	Origin string `json:"origin"`
}

const hidden = "***"

// Settings lists every value, defaults included, sorted by key. A workspace's
// tool rule follows the user's rule of the same key.
func (c *Config) Settings() []Setting {
	settings := c.settings(root(), place{}, reflect.ValueOf(c).Elem())
	slices.SortStableFunc(settings, func(a, b Setting) int { return strings.Compare(a.Key, b.Key) })
	return settings
}

func (c *Config) settings(k *key, at place, value reflect.Value) []Setting {
	var all []Setting
	switch {
	case k.fields != nil:
		for _, field := range k.fields {
			child := at.child(field.name)
			all = append(all, c.settings(field, child, value.FieldByName(field.field))...)
			if apart := field.tag.Get("apart"); apart != "" {
				all = append(all, c.settings(field, place{child.path, true}, value.FieldByName(apart))...)
			}
		}
	case k.entry != nil && value.Len() > 0:
		for name, entry := range value.Seq2() {
			all = append(all, c.settings(k.entry, at.child(name.String()), entry)...)
		}
	case !at.apart:
		all = []Setting{{at.path, k.show(value), cmp.Or(strings.Join(c.origins[at], ", "), "default")}}
	case c.origins[at] != nil:
		all = []Setting{{at.path, k.show(value), c.origins[at][0] + " (only where stricter)"}}
	}
	return all
}

// show returns a value as JSON that is safe to print.
func (k *key) show(value reflect.Value) string {
	switch {
	case k.kind() == reflect.Map:
		return "{}"
	case k.kind() == reflect.Slice && value.Len() == 0:
		return "[]"
	case k.enum != nil && value.IsZero():
		return "null"
	case k.isSecret() && !value.IsZero():
		return run.JSON(hidden)
	case k.tag.Get("format") == "url":
		return run.JSON(hideInURL(value.String()))
	}
	return run.JSON(value.Interface())
}

// hideInURL hides the user, the password and every value in the query, since
// gateways take keys under any name.
func hideInURL(text string) string {
	parsed, err := url.Parse(text)
	if err != nil {
		return hidden
	}
	shown := (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
	if parsed.User != nil {
		shown = strings.Replace(shown, "//", "//"+hidden+"@", 1)
	}
	if parsed.RawQuery == "" {
		return shown
	}
	parameters := strings.Split(parsed.RawQuery, "&")
	for i, parameter := range parameters {
		parameters[i] = parameter[:strings.Index(parameter, "=")+1] + hidden
	}
	return shown + "?" + strings.Join(parameters, "&")
}
