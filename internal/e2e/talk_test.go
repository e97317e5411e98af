package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/retake-dev/retake/internal/run"
	"github.com/retake-dev/retake/internal/wire"
	"github.com/retake-dev/retake/internal/wire/chat"
	"github.com/retake-dev/retake/internal/wire/rawjson"
)

// talk is one Chat Completions conversation that a test or a small program
// takes forward by hand, for habits that the test agent does not have.
type talk struct {
	url    string
	header http.Header
	// body holds the request's other fields.
	body  string
	items []wire.Item
	// execute stands for the program's tools.
	execute func(call wire.Call) string
}

func newTalk(baseURL string) *talk {
	return &talk{url: baseURL + "/chat/completions", header: http.Header{}, body: `{"model":"m","tools":[{"type":"function","function":{"name":"spare"}}]}`,
		execute: func(call wire.Call) string {
			result, _ := (&agentProcess{}).execute(context.Background(), call.Name, call.Args)
			return result
		}}
}

func programTalk() *talk { return newTalk(os.Getenv("OPENAI_BASE_URL")) }

func (c *talk) say(text string) *talk {
	c.items = append(c.items, chat.Protocol{}.UserItem(text))
	return c
}

func (c *talk) set(path, raw string) *talk {
	c.body = rawjson.SetRaw(c.body, path, raw)
	return c
}

func (c *talk) post() (*http.Response, error) {
	request, _ := http.NewRequest(http.MethodPost, c.url, strings.NewReader(chat.Protocol{}.WithItems(c.body, c.items)))
	request.Header = c.header
	return http.DefaultClient.Do(request)
}

// ask sends the conversation, and leaves it as it was.
func (c *talk) ask() *wire.Reply {
	response, err := c.post()
	if err != nil {
		return &wire.Reply{Error: err.Error()}
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return wire.ReadReply(chat.Protocol{}, string(data))
}

// act adds a reply and the results of its calls, and reports whether it had any.
func (c *talk) act(reply *wire.Reply) bool {
	var answers []wire.Answer
	for _, call := range wire.Calls(reply.Items) {
		answers = append(answers, wire.Answer{Call: call, Result: run.Result{Text: c.execute(call)}})
	}
	c.items = slices.Concat(c.items, reply.Items, chat.Protocol{}.WithAnswers(nil, answers))
	return len(answers) > 0
}

// finish goes on until the model answers or fails.
func (c *talk) finish() *wire.Reply {
	for {
		if reply := c.ask(); !reply.Complete || !c.act(reply) {
			return reply
		}
	}
}

// habits are programs that once fooled the gate, or could.
var habits = map[string]func(argument string){
	// The second conversation begins while the first one's tool runs.
	"overlap": func(second string) {
		first := programTalk().say("user 1")
		reply := first.ask()
		programTalk().say(second).finish()
		if first.act(reply) {
			first.finish()
		}
	},
	// Each line is a turn, which ends with a tool's result.
	"direct": func(lines string) {
		c, input := programTalk(), bufio.NewScanner(io.MultiReader(os.Stdin, strings.NewReader(lines)))
		for input.Scan() {
			c.act(c.say(input.Text()).ask())
		}
	},
	"retry": func(text string) {
		for c, tries := programTalk().say(text), 0; tries < 2 && !c.finish().Complete; tries++ {
		}
	},
	"restart": func(string) {
		if !programTalk().say("user 1").finish().Complete {
			programTalk().say("user 1").finish()
		}
	},
	"go on after an error": func(string) {
		c := programTalk()
		c.say("user 1").finish()
		c.say("user 2").finish()
	},
	"discard": func(string) {
		c := programTalk().say("user 1")
		if reply := c.ask(); !slices.ContainsFunc(wire.Calls(reply.Items), func(call wire.Call) bool { return !gjson.Valid(call.Args) }) && !c.act(reply) {
			return
		}
		c.finish()
	},
	"force": func(string) {
		if c := programTalk().say("user 1").set("tool_choice", `"required"`); c.act(c.ask()) {
			c.set("tool_choice", `"auto"`).finish()
		}
	},
	"handoff": func(string) {
		if c := programTalk().say("user 1"); c.act(c.ask()) {
			c.set("tools.0.function.name", `"calc"`).finish()
		}
	},
	"jobs": func(list string) {
		var jobs []string
		_ = json.Unmarshal([]byte(list), &jobs)
		for _, job := range jobs {
			os.Stdout.WriteString(wire.Text(programTalk().say(job).finish().Items) + "\n")
		}
	},
}

func init() {
	programs["habit"] = func() int {
		habits[os.Args[1]](os.Args[2])
		return 0
	}
}

func habit(name, argument string) []string { return []string{"--", "habit", name, argument} }

func (s *session) recordHabit(name, argument string) {
	s.T.Helper()
	s.Retake(0, append([]string{"record"}, habit(name, argument)...)...)
	s.id = s.Last()
	s.TakeLines(effectsFile)
}

func parallelSession(t *testing.T) *session {
	t.Parallel()
	return newSession(t, agent{})
}
