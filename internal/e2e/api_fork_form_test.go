//go:build unix

package e2e

import (
	"net/http"
	"testing"
)

func TestTheOfferedEditsAreThoseThatFit(t *testing.T) {
	t.Parallel()
	a := record(t, agent{}, "read a", "= done").api()
	for _, from := range a.get("/runs/last/checkpoints").Get("checkpoints.#.id").Array() {
		editable := a.get("/runs/last/editable?from=" + from.Str)
		for _, edit := range []string{"model", "system", "message", "args", "result"} {
			status := http.StatusBadRequest
			if editable.Get(edit).Exists() {
				status = http.StatusOK
			}
			a.post(status, "/runs/last/plan", object{"from": from.Str, edit: "{}"})
		}
	}
	atCall := a.get("/runs/last/editable?from=tool:read")
	a.Contains(atCall.Get("args").Str, `"a"`)
	a.Contains(atCall.Get("result").Str, "read a in record")
	a.equal("the message", []string{a.get("/runs/last/editable?from=0").Get("message").Str}, a.get("/runs/last/checkpoints/0").Get("step.userText").Str)
}

func TestAPlanSaysWhatBecomesOfANewCall(t *testing.T) {
	t.Parallel()
	a := record(t, agent{Wrapped: levels}, "read a", "mail a", "= sent").api()
	newCalls := func(spec object) string {
		spec["from"] = "0"
		return a.post(http.StatusOK, "/runs/last/plan", spec).Get("newCalls.[read,mail]").Raw
	}
	named := object{"mail": "re_execute"}
	a.equal("new calls",
		[]string{newCalls(object{}), newCalls(object{"allTools": "re_execute"}), newCalls(object{"toolPolicies": named}), newCalls(object{"toolPolicies": named, "driver": "loop"})},
		`["execute","stop"]`, `["execute","ask"]`, `["execute","execute"]`, `["ask","ask"]`)

	id, events := a.fork(object{"from": "3", "system": "be brief"})
	events.until("end", "{}")
	a.ran()
	a.equal("the settings", []string{a.get("/runs/" + id + "/spec").Get("spec.system").Str, a.get("/runs/" + a.id + "/spec").Get("spec").Raw}, "be brief", "")
}
