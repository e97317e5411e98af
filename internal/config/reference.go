package config

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"
)

// Reference returns a Markdown table of every key.
func Reference() string {
	var table strings.Builder
	table.WriteString("| Key | Default | From a workspace | Meaning |\n|---|---|---|---|\n")
	root().writeRows(&table, place{})
	return table.String()
}

func (k *key) writeRows(table *strings.Builder, at place) {
	at.apart = at.apart || k.tag.Get("apart") != ""
	for _, field := range k.fields {
		field.writeRows(table, at.child(field.name))
	}
	if k.entry != nil {
		k.entry.writeRows(table, at.child("<"+k.tag.Get("names")+">"))
	}
	if k.item != nil {
		k.item.writeRows(table, place{path: at.path + "[]"})
	}
	if !k.isValue() || k.item != nil {
		return
	}
	initial := "`" + k.show(k.initial()) + "`"
	if k.isRequired() {
		initial = "required"
	} else if initial == "`null`" {
		initial = "unset"
	}
	workspace := cmp.Or(k.tag.Get("workspace"), "no")
	if workspace == "stricter" || workspace == "yes" && at.apart {
		workspace = "if stricter"
	}
	meaning := k.tag.Get("doc") + "."
	if k.enum != nil {
		meaning += " One of `" + strings.Join(k.enum, "`, `") + "`."
	}
	if k.kind() == reflect.Int || k.kind() == reflect.Float64 {
		meaning += " It is " + k.allowed() + "."
	}
	if alias := k.tag.Get("alias"); alias != "" {
		meaning += " Also spelt `" + alias + "`."
	}
	fmt.Fprintf(table, "| `%s` | %s | %s | %s |\n", at.path, initial, workspace, meaning)
}
