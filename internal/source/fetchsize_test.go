package source

import (
	"testing"
	"time"

	"github.com/headwater/headwater/internal/kafka"
)

func TestFetchesGrowWithDistanceAndPartitionsWithinTheBytesInFlight(t *testing.T) {
	const kib, mib = 1 << 10, 1 << 20
	for name, c := range map[string]struct {
		roundTrip               time.Duration
		partitions, maxInFlight int
		want                    kafka.FetchSizes
	}{
		"near":            {time.Millisecond, 12, 64 * mib, kafka.FetchSizes{Total: 512 * kib, Partition: 128 * kib}},
		"no answer":       {-1, 0, 64 * mib, kafka.FetchSizes{Total: 512 * kib, Partition: 128 * kib}},
		"far":             {20 * time.Millisecond, 12, 64 * mib, kafka.FetchSizes{Total: 4 * mib, Partition: mib}},
		"very far":        {time.Second, 12, 1024 * mib, kafka.FetchSizes{Total: 4 * mib, Partition: mib}},
		"many partitions": {time.Millisecond, 1000, 64 * mib, kafka.FetchSizes{Total: 4 * mib, Partition: 128 * kib}},
		"little memory":   {time.Second, 1000, mib, kafka.FetchSizes{Total: 512 * kib, Partition: 128 * kib}},
	} {
		if got := sizeFetches(c.roundTrip, c.partitions, c.maxInFlight); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
