package translate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/protocols"
	"github.com/retake-dev/retake/internal/wire/translate"
)

// gist tells a conversation without ids and names, which a translation may change.
func gist(items []wire.Item) (lines []string) {
	var open []wire.Call
	for _, item := range items {
		for _, part := range item.Parts {
			switch {
			case part.Kind == wire.CallPart:
				open, lines = append(open, part.Call), append(lines, "call "+part.Call.Args)
			case part.Kind == wire.ResultPart:
				at := slices.IndexFunc(open, func(call wire.Call) bool { return call.ID == part.Call.ID })
				if at < 0 {
					return append(lines, "a result of no call")
				}
				lines = append(lines, open[at].Args+" gave "+part.Result.Text)
				open = slices.Delete(open, at, at+1)
			case strings.TrimSpace(part.Text) != "":
				lines = append(lines, string(item.Role)+": "+part.Text)
			}
		}
	}
	return lines
}

// FuzzConversationSurvives checks that what was said, called and returned
// arrives in every other protocol, with each result on its own call.
func FuzzConversationSurvives(f *testing.F) {
	f.Add("Book é <b>", "Looking.", "image_gen.imagegen", "call|1", "call_2", `{"ok":true}`)
	f.Add("a", "", "f", "same", "same", "plain")
	f.Add("a", " ", strings.Repeat("long", 20), strings.Repeat("id", 40), "", "[1, 2]")
	f.Fuzz(func(t *testing.T, asked, said, tool, firstID, secondID, result string) {
		for _, text := range []*string{&asked, &said, &tool, &firstID, &secondID, &result} {
			*text = strings.ToValidUTF8(*text, "?")
		}
		calls := []wire.Call{{ID: "c" + firstID, Name: "t" + tool, Args: `{"n":12345678901234567890}`}, {ID: "c" + secondID, Name: "t" + tool, Args: run.JSON(map[string]string{"q": asked})}}
		answers := []wire.Answer{{Call: calls[0], Result: run.Result{Text: "first"}}, {Call: calls[1], Result: run.Result{Text: "r" + result}}}
		for _, from := range protocols.All {
			items := slices.Concat([]wire.Item{from.UserItem("Q" + asked)}, from.NewReply("r", "m", said, calls, run.Usage{}).Items,
				from.WithAnswers([]wire.Item{from.UserItem("And?")}, answers))
			for _, to := range protocols.All {
				request, err := (&translate.Translator{To: to}).Request(from, geminiPath, from.WithItems(`{"model":"m"}`, items), nil)
				if err != nil {
					t.Fatal(err)
				}
				arrived, err := to.ParseRequest(request.Path, request.Body)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(gist(items), gist(wire.Items(to, arrived))); diff != "" {
					t.Fatalf("from %s to %s: %s\n%s", from.Name(), to.Name(), request.Body, diff)
				}
			}
		}
	})
}
