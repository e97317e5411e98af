package bench

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/retake-dev/retake/internal/testkit/world"
)

func BenchmarkSpaceOfAirlineRuns(b *testing.B) {
	const leastRatio = 10
	runs := airlineRuns(b)
	var used space
	for b.Loop() {
		used = measureSpace(b, runs...)
	}
	ratio := float64(used.wire) / float64(used.disk)
	used.report(b, "")
	b.ReportMetric(ratio, "wire/disk")
	if ratio < leastRatio {
		b.Errorf("the runs take 1/%.1f of their wire bytes on disk; the target is at most 1/%d", ratio, leastRatio)
	}
}

func BenchmarkSpaceOfLongRun(b *testing.B) {
	const shortCalls, longCalls, mostGrowth = 100, 1000, 12
	runs := airlineRuns(b)
	var short, long space
	for b.Loop() {
		short, long = measureSpace(b, joinedRun(b, runs, shortCalls)), measureSpace(b, joinedRun(b, runs, longCalls))
	}
	// The tables of an empty store would flatter the ratio.
	empty := measureSpace(b).disk
	growth, netGrowth := float64(long.disk)/float64(short.disk), float64(long.disk-empty)/float64(short.disk-empty)
	short.report(b, "@"+strconv.Itoa(shortCalls))
	long.report(b, "@"+strconv.Itoa(longCalls))
	b.ReportMetric(float64(empty), "empty-B")
	b.ReportMetric(growth, "growth")
	b.ReportMetric(netGrowth, "net-growth")
	if netGrowth > mostGrowth {
		b.Errorf("%d calls take %.1f times the space of %d; the target is at most %d", longCalls, netGrowth, shortCalls, mostGrowth)
	}
}

// space counts the bytes of requests and replies, and those of the store that holds them.
type space struct{ wire, disk int64 }

func (s space) report(b *testing.B, suffix string) {
	b.ReportMetric(float64(s.wire), "wire-B"+suffix)
	b.ReportMetric(float64(s.disk), "disk-B"+suffix)
}

// measureSpace records each transcript as a run of one new store.
func measureSpace(b *testing.B, transcripts ...transcript) (used space) {
	w := world.New(b)
	w.Retake(0, "runs")
	for _, t := range transcripts {
		used.wire += record(w, t)
	}
	dir := filepath.Join(w.Home, "store")
	used.disk = folderSize(b, dir)
	// A store that loses traffic would be small too.
	var kept int64
	eachExchange(b, dir, func(request, reply []byte) { kept += int64(len(request) + len(reply)) })
	if kept != used.wire {
		b.Fatalf("the store gives back %d bytes of requests and replies, and %d were sent", kept, used.wire)
	}
	return used
}
