package app

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// leastGrowth keeps a small heap from being collected all the time, which would take a third of the CPU.
	leastGrowth = 20 << 20
	// Any service has about usualScan bytes to scan. For more it grows six times as much, up to spareGrowth.
	usualScan, spareGrowth = 7 << 20, 96 << 20
	// mostPercent is the percentage at which Go's smallest heap is leastGrowth.
	mostPercent = 100 * leastGrowth / (4 << 20)
)

// paceCollector suits Go's collector to a service for the rest of the process, unless the user has.
func paceCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(mostPercent)
		afterCycle(mostPercent)
	}
}

// afterCycle sets the growth of the heap after each cycle, for as long as it finds the percentage that it has left.
func afterCycle(left uint64) {
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		samples := []metrics.Sample{{Name: "/gc/gogc:percent"}, {Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		if metrics.Read(samples); samples[0].Value.Uint64() != left {
			return
		}
		next := growthPercent(samples[1].Value.Uint64(), samples[2].Value.Uint64())
		if next != left {
			debug.SetGCPercent(int(next))
		}
		afterCycle(next)
	}, struct{}{})
}

// growthPercent goes by what a cycle has to scan, where Go would double the heap. Stored state is
// mostly bytes, which cost the collector little. Steps of ten keep changes rare, since each stops the world.
func growthPercent(live, scanned uint64) uint64 {
	growth := max(min(leastGrowth+6*(scanned-min(scanned, usualScan)), spareGrowth), scanned)
	return min(mostPercent, max(30, 10*(10*growth/max(live, 1))))
}
