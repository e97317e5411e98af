package codemode

import (
	"sync"
	"time"
)

// clock is a script's time limit, which stands still while a person is asked.
type clock struct {
	mu      sync.Mutex
	timer   *time.Timer
	left    time.Duration
	since   time.Time
	waiting int
}

func newClock(limit time.Duration) *clock {
	return &clock{timer: time.NewTimer(limit), left: limit, since: time.Now()}
}

func (c *clock) pause() (resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiting++; c.waiting == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.waiting--; c.waiting == 0 {
			c.since = time.Now()
			c.timer.Reset(c.left)
		}
	}
}
