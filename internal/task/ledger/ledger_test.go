package ledger

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"
)

// deliver returns the entries of the offsets that are not finished yet.
func deliver(l *Ledger, offsets ...int64) map[int64]*Entry {
	entries := map[int64]*Entry{}
	for _, o := range offsets {
		if e := l.Deliver(o); e != nil {
			entries[o] = e
		}
	}
	return entries
}

func handOver(t *testing.T, l *Ledger) *Ledger {
	t.Helper()
	next, ours := Restore(l.Offset(), l.Metadata())
	if !ours {
		t.Fatalf("own metadata %q was not recognised", l.Metadata())
	}
	return next
}

func wantDelivered(t *testing.T, entries map[int64]*Entry, want ...int64) {
	t.Helper()
	var got []int64
	for o := range entries {
		got = append(got, o)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Fatalf("to be handled: %v, want %v", got, want)
	}
}

func TestNextOwnerSkipsWhatIsFinishedAcrossGaps(t *testing.T) {
	l := New(10)
	entries := deliver(l, 10, 11, 15, 400, 401, 90_000)
	for _, o := range []int64{10, 15, 401} {
		l.Finish(entries[o])
	}
	if l.Offset() != 11 {
		t.Fatalf("commit = %d, want 11", l.Offset())
	}
	wantDelivered(t, deliver(handOver(t, l), 11, 15, 400, 401, 90_000, 90_001), 11, 400, 90_000, 90_001)
}

func TestUnfinishedRecordCompactedAwayHoldsNothingBack(t *testing.T) {
	l := New(0)
	entries := deliver(l, 0, 1, 2, 3)
	l.Finish(entries[1])
	l.Finish(entries[3])

	next := handOver(t, l)
	wantDelivered(t, deliver(next, 1))
	if next.Offset() != 2 {
		t.Fatalf("commit = %d after offset 0 vanished, want 2", next.Offset())
	}
	if !next.Advance(4) || next.Offset() != 4 {
		t.Fatalf("commit = %d at the end of the log, want 4", next.Offset())
	}
}

func TestTruncationForgetsTheFinishedSetFromThereOn(t *testing.T) {
	l := New(0)
	entries := deliver(l, 0, 1, 2, 3, 4)
	for _, o := range []int64{1, 2, 4} {
		l.Finish(entries[o])
	}
	next := handOver(t, l)
	next.Truncate(2)
	wantDelivered(t, deliver(next, 0, 1, 2, 3, 4), 0, 2, 3, 4)
}

func TestUnreadableMetadataSkipsNoRecord(t *testing.T) {
	l := New(4)
	l.Finish(deliver(l, 4, 5, 6, 7)[6])
	own := l.Metadata()
	for name, metadata := range map[string]string{
		"empty":              "",
		"from Kafka Streams": "AgAAAYxTm5Xo",
		"a later version":    "hw2:" + own[4:],
		"for another offset": own,
		"cut short":          contents{start: 5, end: 9, unfinished: []int64{5, 7}}.encode()[:10],
		"not base64":         "hw1:\xff\x00",
	} {
		t.Run(name, func(t *testing.T) {
			next, ours := Restore(5, metadata)
			if ours {
				t.Error("taken for ours")
			}
			wantDelivered(t, deliver(next, 5, 6, 7, 8), 5, 6, 7, 8)
		})
	}
}

// Commits written by released versions must stay readable.
func TestVersion1StaysReadable(t *testing.T) {
	// 300, 10, 3, and their CRC-32.
	l, ours := Restore(300, "hw1:rAIKA0abFP8")
	if !ours {
		t.Fatal("not recognised")
	}
	wantDelivered(t, deliver(l, 300, 301, 303, 309, 310), 300, 303, 310)
}

func TestMetadataGrowsWithTheUnfinishedNotWithTheDistance(t *testing.T) {
	l := New(0)
	l.Deliver(0)
	for o := int64(1); o < 1_000_000; o++ {
		l.Finish(l.Deliver(o))
	}
	if n := len(l.Metadata()); n > 20 {
		t.Fatalf("%d bytes for one unfinished record", n)
	}
}

func TestMetadataNeverOutgrowsTheBrokersLimit(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		offset := int64(1) << 61
		l := New(offset)
		var open []*Entry
		for ; l.Fits(offset); offset += 1 + rng.Int64N(1<<(seed+1)) {
			open = append(open, l.Deliver(offset))
		}
		if len(open) < 500 {
			t.Fatalf("seed %d: only %d records fit", seed, len(open))
		}
		l.Advance(offset + 1<<50)
		rng.Shuffle(len(open), func(i, j int) { open[i], open[j] = open[j], open[i] })
		for i, e := range open {
			if i%50 == 0 {
				if n := len(handOver(t, l).Metadata()); n > MaxMetadataBytes {
					t.Fatalf("seed %d: %d bytes", seed, n)
				}
			}
			l.Finish(e)
		}
		if l.listBytes != 0 {
			t.Fatalf("seed %d: an empty ledger counts %d bytes", seed, l.listBytes)
		}
	}
}

func FuzzRestore(f *testing.F) {
	f.Add(int64(5), []byte{5, 4, 2})
	f.Add(int64(0), []byte{0, 0})
	f.Add(int64(1), []byte{1, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 1})
	f.Add(int64(7), []byte(contents{start: 7, end: 90, unfinished: []int64{7, 9, 80}}.encode()))
	f.Add(int64(3), []byte(contents{7, 90, []int64{7, 9}, map[uint64]int64{1: 3, 2: 50}, true, false}.encode()))
	f.Fuzz(func(t *testing.T, offset int64, data []byte) {
		// With a right checksum too, or the fuzzer would never reach the fields.
		summed := binary.BigEndian.AppendUint32(slices.Clone(data), crc32.ChecksumIEEE(data))
		for _, metadata := range []string{string(data), version1 + base64.RawStdEncoding.EncodeToString(summed)} {
			l, ours := Restore(offset, metadata)
			if l.Offset() != offset {
				t.Fatalf("resumes at %d, not at the commit %d", l.Offset(), offset)
			}
			if !ours {
				continue
			}
			for e := l.head; e != nil; e = e.next {
				if e.offset >= l.end || e.next != nil && e.next.offset <= e.offset {
					t.Fatalf("offset %d is out of order", e.offset)
				}
			}
			if again := handOver(t, l); again.Metadata() != l.Metadata() || len(l.Metadata()) > MaxMetadataBytes {
				t.Fatalf("%q does not survive a second hand-over", metadata)
			}
		}
	})
}
