package traffic

import "testing"

// Without a status the client sees a connection error, which SDKs retry.
func TestAStreamThatBreaksInItsFirstEventReplaysWithItsStatus(t *testing.T) {
	w := parallelWorld(t)
	reply := stream(`data: {"id":"r1","choi`)
	reply.Broken = true
	serveInTurn(w, reply)
	record(w, chat.askForStream())

	w.Offline()
	got := repliesIn(w, w.Retake(0, "replay", "last"))[0].served()
	got.Body = reply.Body // Part of an event may be part of a call, and so be held back.
	equal(t, "replayed reply", got, reply)
}
