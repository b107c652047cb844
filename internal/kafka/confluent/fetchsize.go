//go:build cgo

package confluent

import (
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/headwater/headwater/internal/record"
)

const (
	// leastFetch is small enough for the best compression. A larger batch still arrives, alone.
	leastFetch = 1 << 10
	// fetchGrowth is the most that one round multiplies the size by.
	fetchGrowth = 8
	// largeRound is as much as a fetch needs to bring, if more is a risk.
	largeRound  = 256 << 10
	smallRounds = 32
)

// fetchSize chooses how many compressed bytes the client asks a broker for. The client decompresses
// a whole answer at once, and does not say how large it was. So the size starts small, and follows
// what comes of it in each round: the records that were in the client's queue at one moment.
type fetchSize struct {
	// most is the setting, and ahead the bytes in the queue above which the client does not fetch.
	most, ahead int
	set         func(bytes int)

	// bytes is in force. began and before are what was when this round and the last began.
	bytes, began, before int
	// tested is set while a backlog fills the answers. Small ones say nothing about full ones.
	tested bool
	// left counts the round's events that are still queued, and taken the bytes of the others.
	left, taken int
	perRecord   int
	// small counts the rounds in a row that have brought little, although the size could grow.
	small int
	// recent has the bytes of the second that began at since, and of the one before.
	recent [2]int
	since  time.Time
}

func newFetchSize(most, ahead int, set func(int)) *fetchSize {
	s := &fetchSize{most: most, ahead: ahead, set: set}
	s.expectBacklog()
	return s
}

func (s *fetchSize) change(bytes int) {
	if bytes = min(max(bytes, leastFetch), s.most); bytes != s.bytes {
		s.bytes = bytes
		s.set(bytes)
	}
}

// expectBacklog starts small again, unless a backlog has already shown what the size leads to.
func (s *fetchSize) expectBacklog() {
	if !s.tested {
		s.change(leastFetch)
		s.tested, s.began, s.before = true, s.bytes, s.bytes
	}
}

// polling comes before records are taken, which may let the client fetch again.
func (s *fetchSize) polling(queued int, now time.Time) {
	if queued*s.perRecord >= s.ahead/2 {
		s.expectBacklog()
	}
	if now.Sub(s.since) >= time.Second {
		s.recent, s.since = [2]int{0, s.recent[0]}, now
		s.change(min(s.bytes, s.demand()))
	}
}

// demand keeps an idle consumer's size small, for whatever comes next.
func (s *fetchSize) demand() int { return fetchGrowth * (s.recent[0] + s.recent[1]) }

// polled takes the records of one poll. behind reports whether the last one's partition has more, and
// ratio how many times smaller compression could have made them.
func (s *fetchSize) polled(records, bytes, queued int, behind func() bool, ratio func() int) {
	if records == 0 {
		s.left = min(s.left, queued)
		return
	}
	if s.left == 0 {
		s.left, s.taken, s.before, s.began = queued+records, 0, s.began, s.bytes
	}
	s.left, s.taken, s.perRecord = max(0, min(s.left-records, queued)), s.taken+bytes, bytes/records
	s.recent[0] += bytes
	// The round's records may have been asked for before the last change.
	fits := int(int64(min(s.before, s.began)) * int64(2*s.ahead) / int64(s.taken))
	if s.taken > 3*s.ahead {
		s.change(min(s.bytes, fits))
	} else if s.left == 0 {
		s.tested = behind() && (s.tested || s.taken >= min(s.began, s.most/4))
		if wanted := min(fits, fetchGrowth*s.bytes, s.demand(), s.most); wanted > s.bytes {
			s.grow(wanted, ratio())
		}
	}
}

// grow goes by how well the records could be compressed, because a round may be only a part of an
// answer. Only many small rounds show that they are not.
func (s *fetchSize) grow(wanted, ratio int) {
	safe := 2 * s.ahead / ratio
	if s.small++; s.taken >= max(largeRound, 2*s.bytes) {
		s.small = 0
	} else if s.small >= smallRounds {
		safe, s.small = max(safe, 2*s.bytes), 0
	}
	s.change(max(s.bytes, min(wanted, safe)))
}

// ratioOf estimates how many times smaller compression makes the records.
func ratioOf(records []*record.Record) int {
	size := 0
	for _, r := range records {
		size += len(r.Key) + len(r.Value)
	}
	sample := make([]byte, 0, min(size, 128<<10))
	for _, r := range records {
		sample = append(sample, r.Key[:min(len(r.Key), cap(sample)-len(sample))]...)
		sample = append(sample, r.Value[:min(len(r.Value), cap(sample)-len(sample))]...)
	}
	// Each record takes some bytes of its own.
	return max(1, len(sample)/(len(s2.Encode(nil, sample))+len(records)))
}
