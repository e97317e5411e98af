package proxy

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/retake-dev/retake/internal/gate"
)

// recover deals with a model call that failed, and reports whether to make it
// again. The first call is the program's to repeat; later ones are Retake's.
func (r *replayed) recover(round *gate.Round, a *answer) bool {
	r.attempts++
	switch wait, retry := RetryAfter(a.Status, a.header, r.attempts); {
	case r.exchange.Repairs(a.Response), (len(r.replies) > 0 || a.HungUp) && r.exchange.WasRetried():
		return true
	case len(r.replies) > 0 && round.Recorded == nil && retry:
		r.awaitUpstream(func() { _ = Sleep(r.http.Context(), wait) })
		return r.http.Context().Err() == nil
	}
	r.exchange.Abandon()
	mayHoldCalls := a.Status < http.StatusMultipleChoices && !r.session.Gate.Rules.AllMayExecute()
	if !r.out.started && (!mayHoldCalls || a.reply.Error != "" && !isStream(a.Response)) {
		r.writeWhole(r.out.w, a.header, a.Response)
		return false
	}
	if !a.heard && isStream(a.Response) {
		r.hear(a)
	}
	switch {
	case r.relay != nil && a.reply.Error != "" && a.held == 1 && len(r.replies) == 0:
		r.out.queue(r.relay.Release())
	case r.relay != nil && (a.reply.Error != "" || a.Status >= http.StatusMultipleChoices):
		r.out.queue(r.relay.Fail(max(a.Status, http.StatusBadRequest), cmp.Or(a.reply.Error, fmt.Sprintf("HTTP %d", a.Status))))
	}
	// What was held may be part of a call, so a cut-off reply ends before it.
	if r.out.header == nil {
		r.out.header = a.header
	}
	if r.out.send(); a.Broken != "" || r.relay == nil {
		panic(http.ErrAbortHandler)
	}
	return false
}

func (r *replayed) fail(status int, message string) {
	switch {
	case !r.out.started:
		refuse(r.out.w, r.protocol, status, message)
		return
	case r.relay != nil:
		r.out.queue(r.relay.Fail(status, "retake: "+message))
	default:
		r.out.queue(errorBody(r.protocol, status, message))
	}
	r.out.flush()
}
