// Package order has what listeners in time order share: a record's position in that order, the header
// and the marks that carry it from one step to the next, and the note of how far a partition has come.
// docs/stored-formats.md has the formats.
//
// It may import record.
package order

import (
	"cmp"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// Origin decides between records of equal time. It is that of the record which a chain of steps has begun with,
// and has no topic if a window or timer has.
type Origin struct {
	// Tie comes first. In arrival order, where the time is a timestamp, it is the event time.
	Tie       record.Time `json:"tie,omitzero"`
	Topic     string      `json:"topic,omitempty"`
	Partition int32       `json:"partition,omitempty"`
	Offset    int64       `json:"offset,omitempty"`
	// Path is a hash of the groups and keys on the way. Records with the same one have come through one task.
	Path uint64 `json:"path,omitempty"`
}

// Position is a record's place in the order of its partition. No two records have the same.
type Position struct {
	// Time is none for a record that has no place in time, and is handed over at once.
	Time record.Time `json:"time"`
	Origin
	// Own is the record's offset in the topic that it is read from.
	Own int64 `json:"own,omitempty"`
}

// Start lies after the records that have no time, and before all others.
var Start = Position{Time: 1}

// Compare orders positions.
func (p *Position) Compare(q *Position) int {
	if p.Time != q.Time {
		return cmp.Compare(p.Time, q.Time)
	}
	return cmp.Or(cmp.Compare(p.Tie, q.Tie), strings.Compare(p.Topic, q.Topic), cmp.Compare(p.Partition, q.Partition),
		cmp.Compare(p.Offset, q.Offset), cmp.Compare(p.Path, q.Path), cmp.Compare(p.Own, q.Own))
}

// Before reports whether p comes first.
func (p *Position) Before(q *Position) bool {
	return p.Time < q.Time || p.Time == q.Time && p.Compare(q) < 0
}

// Next is the least position after p.
func (p Position) Next() Position {
	p.Own++
	return p
}

// Entry is a record, or a turn for a key's windows and timers, on its way through a partition in time order.
type Entry struct {
	Position
	Record *record.Record
	// Input is the index of the record's topic among the partition's.
	Input int
	// Event is the record's time. It differs from the position's if Replay is set.
	Event record.Time
	// Replay is set for a dead letter that is sent again, and for what stems from one. It is never late.
	Replay bool

	// Late, unless 0, is how far the record was behind the watermark when it was read.
	Late time.Duration
	// Now is the partition's time in the entry's turn. The key's deadlines fire first, up to Until.
	Now, Until record.Time
}
