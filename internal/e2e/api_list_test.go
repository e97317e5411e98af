//go:build unix

package e2e

import "testing"

func TestAListedRunIsNamedByItsPrompt(t *testing.T) {
	s := builtinSession(t, false)
	s.Model(plays())
	s.runAgent(0, "  退款, please.")
	s.equal("the prompt", []string{s.api().get("/runs").Get("runs.0.prompt").Str}, "退款, please.")
}
