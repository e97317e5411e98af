package config

import (
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// layout adds and removes parts of a file in the file's own style, and drops no comment.
type layout struct {
	newline, step string
	// indent is that of the line which opens the object or list at hand.
	indent string
	// inline says that it stands among others on one line.
	inline bool
}

func trimEnd(extra hujson.Extra) string { return strings.TrimRight(string(extra), " \t\r\n") }

// inside returns the layout of a part that has this text before it.
func (l layout) inside(lead hujson.Extra) layout {
	at := strings.LastIndexByte(string(lead), '\n')
	if l.inline = at < 0; !l.inline {
		line := string(lead[at+1:])
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
		if step, deeper := strings.CutPrefix(indent, l.indent); deeper && step != "" {
			l.step = step
		}
		l.indent = indent
	}
	return l
}

// leadAfter returns what goes before a new last part. A comment before the
// closing bracket stays with the part that it follows.
func (l layout) leadAfter(previous *hujson.Value, end *hujson.Extra) hujson.Extra {
	comments := trimEnd(*end)
	*end = (*end)[len(comments):]
	switch {
	case previous != nil && !l.inside(previous.BeforeExtra).inline:
		return hujson.Extra(comments + l.newline + l.inside(previous.BeforeExtra).indent)
	case comments == "" && previous != nil:
		return hujson.Extra(" ")
	case comments == "" && l.inline:
		return nil
	}
	*end = hujson.Extra(l.newline + l.indent)
	return hujson.Extra(comments + l.newline + l.indent + l.step)
}

func (l layout) addMember(object *hujson.Object, name string, value hujson.ValueTrimmed) *hujson.ObjectMember {
	member := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value}}
	var previous *hujson.Value
	if len(object.Members) > 0 {
		last := &object.Members[len(object.Members)-1]
		previous, member.Value.AfterExtra = &last.Name, trailingComma(last.Value)
	}
	member.Name.BeforeExtra = l.leadAfter(previous, &object.AfterExtra)
	object.Members = append(object.Members, member)
	return &object.Members[len(object.Members)-1]
}

// trailingComma returns the AfterExtra that gives a new last part the comma of this one.
func trailingComma(last hujson.Value) hujson.Extra {
	if last.AfterExtra == nil {
		return nil
	}
	return hujson.Extra{}
}

func (l layout) removeMember(object *hujson.Object, at int) {
	gone := object.Members[at]
	object.Members = slices.Delete(object.Members, at, at+1)
	next := &object.AfterExtra
	if at < len(object.Members) {
		next = &object.Members[at].Name.BeforeExtra
	} else if at > 0 && object.Members[at-1].Value.AfterExtra == nil {
		object.Members[at-1].Value.AfterExtra = trailingComma(gone.Value)
	}
	l.handOn(next, gone.Name, gone.Value)
}

// handOn puts the comments of what is removed before the text that follows it.
func (l layout) handOn(next *hujson.Extra, gone ...hujson.Value) {
	var extras []hujson.Extra
	for _, value := range gone {
		extras = append(extras, extrasOf(value)...)
	}
	own := l.inside(extras[0])
	kept := ""
	for i, extra := range append(extras, *next) {
		text := trimEnd(extra)
		if i == len(extras) {
			text = string(extra)
		} else if text == "" {
			continue
		}
		// Nothing may join a // comment, and no comment may move up to another key's line.
		startsLine := strings.HasPrefix(strings.TrimLeft(text, " \t\r"), "\n")
		if !startsLine && (kept != "" || i > 0 && !own.inline && trimEnd(extra) != "") {
			text = l.newline + own.indent + strings.TrimLeft(text, " \t")
		}
		kept += text
	}
	*next = hujson.Extra(kept)
}

// extrasOf lists the space and the comments around and inside a value, in order.
func extrasOf(value hujson.Value) []hujson.Extra {
	extras := []hujson.Extra{value.BeforeExtra}
	switch inner := value.Value.(type) {
	case *hujson.Object:
		for _, member := range inner.Members {
			extras = slices.Concat(extras, extrasOf(member.Name), extrasOf(member.Value))
		}
		extras = append(extras, inner.AfterExtra)
	case *hujson.Array:
		for _, element := range inner.Elements {
			extras = append(extras, extrasOf(element)...)
		}
		extras = append(extras, inner.AfterExtra)
	}
	return append(extras, value.AfterExtra)
}

// setList makes a list hold the wanted items. One that was there stays as it was written.
func (l layout) setList(list *hujson.Array, wanted []hujson.Value, same func(a, b hujson.Value) bool) {
	old := list.Elements
	var comma hujson.Extra
	if len(old) > 0 {
		comma = trailingComma(old[len(old)-1])
	}
	drop := func(count int) {
		for ; count > 0; count, old = count-1, old[1:] {
			next := &list.AfterExtra
			if len(old) > 1 {
				next = &old[1].BeforeExtra
			}
			if l.handOn(next, old[0]); len(list.Elements) == 0 && len(old) > 1 && string(*next) == " " {
				*next = nil
			}
		}
	}
	list.Elements = nil
	for _, item := range wanted {
		if at := slices.IndexFunc(old, func(other hujson.Value) bool { return same(item, other) }); at >= 0 {
			drop(at)
			list.Elements, old = append(list.Elements, old[0]), old[1:]
			continue
		}
		var previous *hujson.Value
		if len(list.Elements) > 0 {
			previous = &list.Elements[len(list.Elements)-1]
		}
		end := &list.AfterExtra
		if len(old) > 0 {
			end = &old[0].BeforeExtra
		}
		item.BeforeExtra = l.leadAfter(previous, end)
		list.Elements = append(list.Elements, item)
	}
	drop(len(old))
	if count := len(list.Elements); count > 0 && len(list.Elements[count-1].AfterExtra) == 0 {
		list.Elements[count-1].AfterExtra = comma
	}
}
