package app

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceCollector suits Go's collector to a service, for the rest of the process. The result is called at its end.
func paceCollector() (release func()) {
	// With a heap of a few megabytes the collector would take a third of the time.
	// This is never touched, and lets that much more garbage gather between cycles. It is in parts,
	// because the runtime clears all of one that overlaps memory which has been used.
	var ballast [16][]byte
	for i := range ballast {
		ballast[i] = make([]byte, 1<<20)
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		afterCycle(100)
	}
	return func() { runtime.KeepAlive(ballast) }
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

// growthPercent lets the heap grow by what a cycle has to scan, where Go would double it. Stored
// state is mostly bytes, which cost the collector little. Steps of ten keep changes rare, since each stops the world.
func growthPercent(live, scanned uint64) uint64 {
	const least = 64 << 20
	return min(100, max(30, 10*(10*max(least, scanned)/max(live, 1))))
}
