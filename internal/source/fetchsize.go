package source

import (
	"context"
	"time"

	"github.com/headwater/headwater/internal/kafka"
)

// A fetch of the least size takes a near broker about baseFetchTime, and looking at
// basePartitions takes it as long again. Larger fetches make up for more of either.
const (
	baseFetchTime  = 2500 * time.Microsecond
	basePartitions = 100
)

// FetchSizes are chosen once, since librdkafka cannot change them. With no answer they are the least.
func (t *Topics) FetchSizes(ctx context.Context, maxInFlight int) kafka.FetchSizes {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	// The quickest of a few requests is the distance, and not a busy moment.
	roundTrip, partitions := time.Duration(-1), 0
	for try := 0; try < 3 && (try == 0 || roundTrip >= 2*baseFetchTime); try++ {
		began := time.Now()
		ids, _, err := t.Partitions(ctx)
		if err != nil {
			break
		} else if took := time.Since(began); try == 0 || took < roundTrip {
			roundTrip, partitions = took, len(ids)
		}
	}
	return sizeFetches(roundTrip, partitions, maxInFlight)
}

// sizeFetches keeps to a sixteenth of the bytes in flight, because a fetch is decompressed whole.
func sizeFetches(roundTrip time.Duration, partitions, maxInFlight int) kafka.FetchSizes {
	least := kafka.Config{}.Fetches()
	most := max(1, min(8, maxInFlight/16/least.Total))
	far := min(max(1, int(roundTrip/baseFetchTime)), most)
	return kafka.FetchSizes{Total: least.Total * min(max(far, partitions/basePartitions), most), Partition: least.Partition * far}
}
