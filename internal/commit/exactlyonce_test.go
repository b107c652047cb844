package commit

import (
	"testing"
	"time"

	"github.com/headwater/headwater/internal/task/partition"
)

func TestTheBoundOfATransactionRecoversWhereRoundTripsTakeTheTime(t *testing.T) {
	const timeout, bytesPerSecond = 6 * time.Second, 2 << 20
	for _, roundTrips := range []time.Duration{timeout / 100, timeout / 4, timeout / 2} {
		x := NewExactlyOnce(nil, nil, "g", nil, timeout)
		x.adapt(1000, timeout, false)
		if x.maxBytes != partition.MinCut {
			t.Fatalf("after a timeout the bound is %d", x.maxBytes)
		}
		for range 30 {
			took := roundTrips + time.Duration(x.maxBytes)*time.Second/bytesPerSecond
			if took > timeout*3/4 {
				t.Fatalf("with round trips of %v, a transaction of %d bytes took %v", roundTrips, x.maxBytes, took)
			}
			x.adapt(x.maxBytes, took, true)
		}
		if x.maxBytes < 1<<20 {
			t.Errorf("with round trips of %v the bound has stayed at %d", roundTrips, x.maxBytes)
		}
	}
}

func TestTheBoundOfATransactionShrinksBeforeItTimesOut(t *testing.T) {
	const timeout = 6 * time.Second
	x := NewExactlyOnce(nil, nil, "g", nil, timeout)
	x.adapt(firstTransactionBytes, timeout*9/10, true)
	if x.maxBytes > firstTransactionBytes*3/4 {
		t.Errorf("the bound is still %d", x.maxBytes)
	}
}
