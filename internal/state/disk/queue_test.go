package disk

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"testing"
	"time"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// queueing is a way to use a map as a queue.
type queueing struct {
	field func(int) string
	// length is how many entries wait, and perCommit how many pass between two commits.
	length, perCommit int
}

func padded(i int) string { return fmt.Sprintf("%09d", i) }

func scattered(i int) string { return fmt.Sprintf("%x-%d", crc32.ChecksumIEEE([]byte(padded(i))), i) }

var queueings = map[string]queueing{
	"short":       {strconv.Itoa, 3, 50},
	"long":        {strconv.Itoa, 200, 50},
	"in order":    {padded, 200, 50},
	"scattered":   {scattered, 3, 50},
	"uncommitted": {padded, 3, 1 << 30},
}

// pass puts n entries, and takes the first of a page whenever the queue is full.
func (q queueing) pass(t testing.TB, s store.Store, n int) {
	var outbox []*record.Out
	put := func(field string, value []byte) {
		change := &record.Out{Key: keyOf(field).Bytes(), Value: value, Change: true}
		s.Put(keyOf(field), store.Value{Data: value, Change: change})
		outbox = append(outbox, change)
	}
	page := make([]store.Entry, 0, 64)
	for i := range n {
		put(q.field(i), []byte("1"))
		if length, err := s.Len(keyOf("")); err != nil || length != min(i, q.length)+1 {
			t.Fatalf("after %d entries the length is %d: %v", i+1, length, err)
		} else if length > q.length {
			first, err := s.Page(keyOf(""), page)
			if err != nil || len(first) != min(length, cap(page)) {
				t.Fatalf("after %d entries a page has %d: %v", i+1, len(first), err)
			}
			put(first[0].Field, nil)
		}
		if (i+1)%q.perCommit == 0 {
			s.Committed(outbox, time.Now())
			outbox = nil
		}
	}
}

// metered counts the steps of a database's scans.
type metered struct {
	committed
	steps int
}

func (m *metered) Scan(limit int, parts ...span) (scanned, error) {
	found, err := m.committed.Scan(limit, parts...)
	m.steps += 1 + found.dead
	for _, e := range found.entries {
		m.steps += 1 + e.Dead
	}
	return found, err
}

func TestAQueueDoesNotReadItsPastAtEveryScan(t *testing.T) {
	for name, q := range queueings {
		d := openDisk(t, t.TempDir())
		s, _, err := d.Open(t.Context(), 0, log, func(error) {})
		if err != nil {
			t.Fatal(err)
		}
		meter := &metered{committed: s.(*partitionStore).db}
		s.(*partitionStore).db = meter
		const n = 3000
		// A page is up to 64 entries, each of which may take a seek and a step.
		if q.pass(t, s, n); meter.steps/n > 3*min(q.length, 64)+64 || q.perCommit > n && meter.steps/n > 10 {
			t.Errorf("%s: %d steps for each entry", name, meter.steps/n)
		}
		closeAll(t, s, d)
	}
}

func BenchmarkAMapAsAQueue(b *testing.B) {
	for name, q := range queueings {
		for _, n := range []int{2000, 20_000} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					d := openDisk(b, b.TempDir())
					s, _, err := d.Open(b.Context(), 0, log, func(error) {})
					if err != nil {
						b.Fatal(err)
					}
					q.pass(b, s, n)
					closeAll(b, s, d)
				}
			})
		}
	}
}
