package scheduler_test

import (
	"strconv"
	"testing"

	"github.com/headwater/headwater/internal/engine/ledger"
	"github.com/headwater/headwater/internal/engine/scheduler"
)

// BenchmarkBookkeeping takes records through a ledger and their keys' lanes, with
// 500 in flight.
func BenchmarkBookkeeping(b *testing.B) {
	var s scheduler.Scheduler[*ledger.Entry]
	lanes, book, keys := s.NewPartition(scheduler.ByKey), ledger.New(0), make([][]byte, 10_000)
	for i := range keys {
		keys[i] = []byte("customer-" + strconv.Itoa(i))
	}
	b.ReportAllocs()
	for offset := 0; b.Loop(); offset++ {
		if lanes.Add(keys[offset%len(keys)], book.Deliver(int64(offset))); offset >= 500 {
			lane, entry := s.Next()
			lane.Done()
			book.Finish(entry)
		}
	}
}
