package bench

import (
	"slices"
	"testing"
	"time"
)

// scaling sets one piece of work at a large size against the same at a small one.
type scaling struct {
	// short and long name the sizes.
	short, long string
	rounds      int
	// most is the target for the ratio of the medians.
	most float64
}

// measure has the two take turns, so that they share the machine's drift.
func (s scaling) measure(b *testing.B, short, long func() time.Duration) {
	var shorts, longs []time.Duration
	for range s.rounds {
		shorts, longs = append(shorts, short()), append(longs, long())
	}
	medianMs := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1e3
	}
	ratio := medianMs(longs) / medianMs(shorts)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianMs(shorts), "ms@"+s.short)
	b.ReportMetric(medianMs(longs), "ms@"+s.long)
	if b.ReportMetric(ratio, "ratio"); ratio > s.most {
		b.Errorf("%.1f ms against %.1f ms is %.2f times; the target is at most %.0f", medianMs(longs), medianMs(shorts), ratio, s.most)
	}
}
