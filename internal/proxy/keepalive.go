package proxy

import (
	"time"
)

func (r *replayed) awaitUpstream(work func()) {
	switch {
	case len(r.replies) == 0:
		work()
	case r.out.started:
		r.keepAlive(keepAliveInterval, work)
	default:
		r.keepAlive(patientInterval, work)
	}
}

// keepAlive does work, and meanwhile keeps the program from giving up.
func (r *replayed) keepAlive(interval time.Duration, work func()) {
	done, pinged := make(chan struct{}), make(chan struct{})
	// Most work is over before a goroutine is needed.
	pinger := time.AfterFunc(interval, func() {
		defer close(pinged)
		for {
			r.ping()
			select {
			case <-done:
				return
			case <-time.After(interval):
			}
		}
	})
	defer func() {
		if close(done); !pinger.Stop() {
			<-pinged
		}
	}()
	work()
}

func (r *replayed) ping() {
	if r.catchUp(); r.relay != nil {
		r.out.queue(r.relay.KeepAlive())
	} else {
		r.out.queue("\n")
	}
	r.out.flush()
}
