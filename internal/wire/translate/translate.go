// Package translate rewrites a request for another provider, and that provider's
// reply for the program. It lists all that it does not carry over.
package translate

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

type object = map[string]any

// Translator serves the conversations with one provider. It is safe for concurrent use.
type Translator struct {
	To wire.Protocol
	// Version begins each path, if the provider's base URL lacks it.
	Version string
	// AlwaysStream is for a provider that answers in no other way.
	AlwaysStream bool

	// said holds the provider's own turns by turn.key. Their signed reasoning has
	// to go back to it, and has no place in the program's protocol.
	said sync.Map
}

// Request is a translated request.
type Request struct {
	Path, Body string
	// Losses grows by those of the reply.
	Losses run.Losses

	translator *Translator
	from, to   wire.Protocol
	model      string
	turns      []*turn
	tools      toolNames
	// programIDs holds the call ids of the program's conversation.
	programIDs map[string]bool
}

// Request translates a request that holds its whole conversation, and then sets fields in it.
func (t *Translator) Request(from wire.Protocol, path, body string, set []run.Field) (*Request, error) {
	source, err := from.ParseRequest(path, body)
	if err != nil {
		return nil, err
	}
	r := &Request{translator: t, from: from, to: t.To, model: source.Model, programIDs: map[string]bool{}}
	fields := readFields(from.Name(), body)
	var out rawjson.Object
	r.writeEnvelope(&out, source.Stream || t.AlwaysStream)
	hasTools := r.writeTools(&out, source.Tools)
	system := r.readConversation(source, fields["system"])
	r.Body = r.withSettings(out.String(), fields, hasTools)
	r.Path, r.Body = r.to.WithModel(t.Version+r.Path, r.Body, r.model)
	r.Body = r.to.WithSystem(r.to.WithItems(r.Body, r.writeConversation()), system)
	for _, field := range set {
		edited := rawjson.SetRaw(r.Body, field.Path, field.Value)
		if field.Value == "" || field.Value == "null" {
			edited = rawjson.Delete(r.Body, field.Path)
		} else if !gjson.Get(edited, field.Path).Exists() {
			return nil, fmt.Errorf("--set %s: the request in %s has no such place", field.Path, r.to.Name())
		}
		r.Body = edited
	}
	if _, err := r.to.ParseRequest(r.Path, r.Body); err != nil {
		return nil, fmt.Errorf("the edited request is not valid in %s: %w", r.to.Name(), err)
	}
	return r, nil
}

// Protocol returns the provider's protocol.
func (r *Request) Protocol() wire.Protocol { return r.to }

func (r *Request) writeEnvelope(out *rawjson.Object, stream bool) {
	switch r.to.Name() {
	case run.Gemini:
		if r.Path = "/models/-:generateContent"; stream {
			r.Path = "/models/-:streamGenerateContent?alt=sse"
		}
		return
	case run.Anthropic:
		r.Path = "/messages"
		out.Set("max_tokens", "8192") // It is required, and this is within every model's limit.
	case run.Responses:
		r.Path = "/responses"
		if out.Set("store", "false"); r.translator.AlwaysStream {
			out.Set("include", `["reasoning.encrypted_content"]`)
		}
	default:
		if r.Path = "/chat/completions"; stream {
			out.Set("stream_options", `{"include_usage":true}`)
		}
	}
	if stream {
		out.Set("stream", "true")
	}
}

var portableID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,40}$`)

var truncatedStop = map[run.Protocol]string{
	run.ChatCompletions: "length", run.Responses: "max_output_tokens", run.Anthropic: "max_tokens", run.Gemini: "MAX_TOKENS",
}

var usualStops = []string{"", "stop", "tool_calls", "function_call", "completed", "end_turn", "tool_use", "stop_sequence", "STOP"}

// Reply translates the provider's complete reply. It is built anew from text and
// calls, so that it holds nothing which the gate cannot see.
func (r *Request) Reply(reply *wire.Reply) *wire.Reply {
	const where = " in a reply, which the program does not get"
	said := &turn{assistant: true, blocks: []block{{text: wire.Text(reply.Items)}}}
	var calls []wire.Call
	for _, item := range reply.Items {
		for _, part := range item.Parts {
			switch part.Kind {
			case wire.TextPart:
			case wire.CallPart:
				calls = append(calls, r.programCall(part.Call))
				said.calls = append(said.calls, &call{Call: calls[len(calls)-1]})
			case wire.ReasoningPart:
				r.Losses.Add(run.LostReasoning, "reasoning"+where)
			case wire.MediaPart:
				r.Losses.Add(run.LostMedia, "%s"+where, part.Text)
			default:
				r.Losses.Add(run.LostContent, "%s"+where, part.Text)
			}
		}
	}
	if reply.Ungated != "" {
		r.Losses.Add(run.LostContent, "a part of a reply: %s", reply.Ungated)
	}
	if r.takesBack(reply.Items) {
		said.number = len(slices.DeleteFunc(slices.Clone(r.turns), func(t *turn) bool { return !t.assistant }))
		r.translator.said.Store(said.key(), reply.Items)
	}
	// Programs name a reply by its id, and not every provider's is unique.
	translated := r.from.NewReply(newID("resp_"), r.model, said.text(), calls, reply.Usage)
	r.noteUnfitCalls(calls, wire.Calls(translated.Items))
	if reply.Truncated {
		translated.Truncated, translated.StopReason = true, truncatedStop[r.from.Name()]
		if r.from.Name() == run.Responses {
			translated.Envelope = rawjson.SetRaw(rawjson.Set(translated.Envelope, "status", "incomplete"), "incomplete_details", `{"reason":"max_output_tokens"}`)
		}
	} else if !slices.Contains(usualStops, reply.StopReason) {
		r.Losses.Add(run.LostContent, "the stop reason %s"+where, reply.StopReason)
	}
	return translated
}

// noteUnfitCalls reports the calls that the program's protocol cannot hold as they are.
func (r *Request) noteUnfitCalls(asked, given []wire.Call) {
	for _, c := range asked {
		if !slices.ContainsFunc(given, func(g wire.Call) bool { return g.Name == c.Name && run.Canonical(g.Args) == run.Canonical(c.Args) }) {
			r.Losses.Add(run.Altered, "a call of %s that %s cannot hold as the model wrote it", c.Name, r.from.Name())
		}
	}
}

// takesBack is false for reasoning that only points at a stored item, as nothing is stored.
func (r *Request) takesBack(items []wire.Item) bool {
	return r.to.Name() != run.Responses || !slices.ContainsFunc(wire.Parts(items, wire.ReasoningPart), func(p wire.Part) bool {
		return gjson.Get(p.Raw, "encrypted_content").Str == ""
	})
}

func (r *Request) programCall(asked wire.Call) wire.Call {
	c := r.tools.original(asked)
	if !portableID.MatchString(c.ID) || r.programIDs[c.ID] {
		c.ID = newID("call_")
	}
	r.programIDs[c.ID] = true
	return c
}

func newID(prefix string) string { return prefix + strings.ToLower(rand.Text()) }
