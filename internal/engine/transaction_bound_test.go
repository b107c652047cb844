package engine

import (
	"testing"
	"time"

	"github.com/headwater/headwater/internal/engine/partition"
)

func TestTheBoundOfATransactionRecoversWhereRoundTripsTakeTheTime(t *testing.T) {
	const timeout, roundTrips, bytesPerSecond = 6 * time.Second, 1500 * time.Millisecond, 2 << 20
	x := newExactlyOnce(nil, nil, "g", nil, timeout)
	x.adapt(1000, timeout/2, true)
	if x.maxBytes != partition.MinCut {
		t.Fatalf("after a slow transaction the bound is %d", x.maxBytes)
	}
	for range 30 {
		took := roundTrips + time.Duration(x.maxBytes)*time.Second/bytesPerSecond
		if took >= timeout/2 {
			t.Fatalf("a transaction of %d bytes took %v", x.maxBytes, took)
		}
		x.adapt(x.maxBytes, took, true)
	}
	if x.maxBytes < 1<<20 {
		t.Errorf("the bound has stayed at %d", x.maxBytes)
	}
}
