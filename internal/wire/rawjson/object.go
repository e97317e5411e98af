package rawjson

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// Object collects the fields of a JSON object that arrives in pieces. Unlike
// with SetRaw, a change costs nothing for the fields that are already there.
// The zero value is an empty object.
type Object struct {
	keys   []string
	values map[string]string
}

// Set gives key the JSON value raw. A key keeps the place where it first came.
func (o *Object) Set(key, raw string) {
	if o.values == nil {
		o.values = map[string]string{}
	}
	if _, known := o.values[key]; !known {
		o.keys = append(o.keys, key)
	}
	o.values[key] = raw
}

// Update sets every field of patch. A null does not replace an earlier value.
func (o *Object) Update(patch gjson.Result) {
	if !patch.IsObject() {
		return
	}
	patch.ForEach(func(key, value gjson.Result) bool {
		if _, known := o.values[key.Str]; !known || value.Type != gjson.Null {
			o.Set(key.Str, value.Raw)
		}
		return true
	})
}

// String returns the object as JSON.
func (o *Object) String() string {
	fields := make([]string, len(o.keys))
	for i, key := range o.keys {
		fields[i] = Quote(key) + ":" + o.values[key]
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// Compact returns doc on one line, without spacing. Invalid JSON is returned unchanged.
func Compact(doc string) string {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(doc)) != nil {
		return doc
	}
	return compact.String()
}
