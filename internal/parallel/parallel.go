// Package parallel spreads many small, equal pieces of work over the cores.
package parallel

import (
	"cmp"
	"runtime"
	"sync"
)

// leastShare is the fewest pieces that are worth a goroutine.
const leastShare = 64

// Each does work for each number below count.
func Each(count int, work func(i int) error) error {
	return Shares(count, func(from, to int) (err error) {
		for i := from; i < to && err == nil; i++ {
			err = work(i)
		}
		return err
	})
}

// Shares divides the numbers below count into ranges, one for each core that is worth using.
func Shares(count int, share func(from, to int) error) error {
	workers := min(runtime.GOMAXPROCS(0), count/leastShare)
	if workers < 2 {
		return share(0, count)
	}
	// The error is that of the lowest number, as it would be on one core.
	errs := make([]error, workers)
	var group sync.WaitGroup
	for w := range workers {
		group.Go(func() { errs[w] = share(w*count/workers, (w+1)*count/workers) })
	}
	group.Wait()
	return cmp.Or(errs...)
}
