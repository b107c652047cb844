//go:build cgo

package confluent

import (
	"testing"
	"time"
)

// drain plays that many fetches of a backlog whose records take ratio times their compressed size,
// and returns the bytes of the largest. An answer is polled in parts, as it is decompressed.
func drain(s *fetchSize, now time.Time, fetches, parts, ratio, possible int) (largest int) {
	for asked := s.bytes; fetches > 0; fetches-- {
		// The next fetch is sent before this one's records are polled.
		bytes := asked * ratio
		asked, largest = s.bytes, max(largest, bytes)
		for range parts {
			s.polling(1, now)
			s.polled(1, bytes/parts, 0, func() bool { return true }, func() int { return possible })
		}
	}
	return largest
}

func TestFetchesSoonReachTheirFullSizeUnlessThatTakesTooMuchMemory(t *testing.T) {
	const most, ahead = 512 << 10, 4 << 20
	now := time.Now()
	for _, ratio := range []int{1, 10, 100, 1000, 9000} {
		for _, parts := range []int{1, 4} {
			s := newFetchSize(most, ahead, func(int) {})
			if largest := drain(s, now, 10, parts, ratio, ratio); largest > 3*ahead || ratio <= 10 && s.bytes != most {
				t.Errorf("at %d to 1 in %d parts, fetches have %d bytes, and the largest took %d", ratio, parts, s.bytes, largest)
			}
		}
	}
}

func TestFetchesOfRecordsThatWereLeftUncompressedReachTheirFullSize(t *testing.T) {
	s := newFetchSize(512<<10, 4<<20, func(int) {})
	if drain(s, time.Now(), 300, 1, 1, 1000); s.bytes != s.most {
		t.Errorf("fetches have %d bytes", s.bytes)
	}
}

func TestFetchesAreSmallAgainAfterAnIdleTime(t *testing.T) {
	s, now := newFetchSize(512<<10, 4<<20, func(int) {}), time.Now()
	drain(s, now, 10, 1, 1, 1)
	for range 2 {
		now = now.Add(time.Second)
		s.polling(0, now)
	}
	if s.bytes != leastFetch {
		t.Errorf("fetches have %d bytes", s.bytes)
	}
}
