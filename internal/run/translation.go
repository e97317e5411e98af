package run

import (
	"fmt"
	"slices"
)

// Translation says that a model call went to another provider than its request
// was written for. Request and Reply of its Exchange stay in the program's protocol.
type Translation struct {
	// Provider is an entry of the config's Providers.
	Provider string   `json:"provider"`
	Protocol Protocol `json:"protocol"`
	Path     string   `json:"path"`
	// Request and Reply are what that provider got and sent.
	Request Body   `json:"request,omitzero"`
	Reply   Body   `json:"reply,omitzero"`
	Losses  Losses `json:"losses,omitempty"`
}

// LastMove returns the provider that edits last named, with the fields set for it since.
func LastMove(edits []RequestEdit) (move RequestEdit) {
	for _, edit := range edits {
		if edit.Provider != "" {
			move = RequestEdit{Provider: edit.Provider}
		}
		move.ProviderSet = append(move.ProviderSet, edit.ProviderSet...)
	}
	return move
}

// LossKind sorts what a translation does not carry over.
type LossKind string

// The kinds of loss. Altered is for what arrives in another form.
const (
	LostReasoning LossKind = "reasoning"
	LostTool      LossKind = "tool"
	LostCache     LossKind = "cache"
	LostParameter LossKind = "parameter"
	LostMedia     LossKind = "media"
	LostContent   LossKind = "content"
	Altered       LossKind = "altered"
)

// Loss is one thing that a translation dropped or altered.
type Loss struct {
	Kind LossKind `json:"kind"`
	What string   `json:"what"`
	// Count is how often it occurred in one model call, at most.
	Count int `json:"count"`
}

// Verb says what happened to it.
func (l Loss) Verb() string {
	if l.Kind == Altered {
		return "altered"
	}
	return "dropped"
}

func (l Loss) String() string {
	if l.Count > 1 {
		return fmt.Sprintf("%s (%d times)", l.What, l.Count)
	}
	return l.What
}

// Losses lists each loss once.
type Losses []Loss

// Add counts one occurrence.
func (l *Losses) Add(kind LossKind, format string, args ...any) {
	l.entry(kind, Clip(fmt.Sprintf(format, args...), 200)).Count++
}

// Merge takes in the losses of another call. As each request repeats the
// history, counts are not summed.
func (l *Losses) Merge(other Losses) {
	for _, loss := range other {
		entry := l.entry(loss.Kind, loss.What)
		entry.Count = max(entry.Count, loss.Count)
	}
}

func (l *Losses) entry(kind LossKind, what string) *Loss {
	const mostListed = 200
	find := func(loss Loss) bool { return loss.Kind == kind && loss.What == what }
	if len(*l) >= mostListed && !slices.ContainsFunc(*l, find) {
		what = "more of the kind " + string(kind)
	}
	if at := slices.IndexFunc(*l, find); at >= 0 {
		return &(*l)[at]
	}
	*l = append(*l, Loss{Kind: kind, What: what})
	return &(*l)[len(*l)-1]
}
