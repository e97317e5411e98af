package profile

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Dispatcher is a tool through which a model calls other tools. Policy goes by
// the tool inside.
type Dispatcher struct {
	Tool string
	// NameField and ArgsField are where its arguments hold the inner call.
	NameField, ArgsField string
	// NamePrefix matches what may stand before the inner tool's name.
	NamePrefix *regexp.Regexp
}

func (p *Profile) dispatcher(name, args string) *Dispatcher {
	for i := 0; p != nil && i < len(p.Dispatchers); i++ {
		if d := &p.Dispatchers[i]; d.Tool == name && gjson.Valid(args) && gjson.Get(args, d.NameField).Str != "" {
			return d
		}
	}
	return nil
}

// Unwrap returns the call that a model's call stands for.
func (p *Profile) Unwrap(name, args string) (innerName, innerArgs string) {
	d := p.dispatcher(name, args)
	if d == nil && p != nil {
		return cmp.Or(p.Aliases[name], name), args
	} else if d == nil {
		return name, args
	}
	innerName = gjson.Get(args, d.NameField).Str
	if d.NamePrefix != nil {
		innerName = d.NamePrefix.ReplaceAllLiteralString(innerName, "")
	}
	return innerName, cmp.Or(gjson.Get(args, d.ArgsField).Raw, "{}")
}

// Rewrap returns the arguments of a model's call with those of its inner call replaced.
func (p *Profile) Rewrap(name, args, innerArgs string) string {
	d := p.dispatcher(name, args)
	if d == nil {
		return innerArgs
	}
	wrapped, _ := sjson.SetRaw(args, d.ArgsField, innerArgs)
	return wrapped
}
