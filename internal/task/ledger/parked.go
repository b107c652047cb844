package ledger

import (
	"encoding/binary"
	"iter"
	"maps"
)

// MaxParked is how many keys of a partition can be parked at once.
const MaxParked = 100

// parkedBytes is the most that one key adds to the metadata.
const parkedBytes = 8 + binary.MaxVarintLen64 - 1

func (l *Ledger) usedBytes() int { return l.listBytes + len(l.parked)*parkedBytes }

// CanPark reports whether there is room for one more key.
func (l *Ledger) CanPark() bool {
	return len(l.parked) < MaxParked && l.usedBytes()+parkedBytes <= maxListBytes
}

// Park notes that all records of the key with that hash are unfinished, from an offset on. So
// they need no entries.
func (l *Ledger) Park(key uint64, from int64) {
	if l.parked == nil {
		l.parked = map[uint64]int64{}
	}
	l.parked[key] = from
}

// Unpark leaves a key's records to their entries again.
func (l *Ledger) Unpark(key uint64) { delete(l.parked, key) }

// Parked yields the parked keys with their offsets.
func (l *Ledger) Parked() iter.Seq2[uint64, int64] { return maps.All(l.parked) }
