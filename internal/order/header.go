package order

import (
	"encoding/binary"
	"errors"

	"github.com/headwater/headwater/internal/record"
)

// Header is on each record that one step writes for the next.
const Header = "headwater-order"

// MaxTopicBytes is Kafka's limit for a name.
const MaxTopicBytes = 249

const (
	version1 = 1
	// fixedBytes are those of a header before its origin's topic.
	fixedBytes = 1 + 1 + 8 + 4 + 8 + 8 + 8
	replayFlag = 1
	passedFlag = 2
)

var errFormat = errors.New("another program or a newer release wrote it")

// Stamp is what a [Header] says.
type Stamp struct {
	Time record.Time
	Origin
	// Replay is as in an [Entry]. Passed is set if the record is its origin, with a new key at most.
	Replay, Passed bool
}

// Header encodes the stamp.
func (s Stamp) Header() record.Header {
	b := append(make([]byte, 0, fixedBytes+len(s.Topic)), version1, 0)
	if s.Replay {
		b[1] |= replayFlag
	}
	if s.Passed {
		b[1] |= passedFlag
	}
	b = binary.BigEndian.AppendUint64(b, uint64(s.Time))
	b = binary.BigEndian.AppendUint32(b, uint32(s.Partition))
	b = binary.BigEndian.AppendUint64(b, uint64(s.Offset))
	b = binary.BigEndian.AppendUint64(b, s.Path)
	b = binary.BigEndian.AppendUint64(b, uint64(s.Tie))
	return record.Header{Name: Header, Value: append(b, s.Topic...)}
}

// StampOf reports whether the record has a stamp that can be read. Its topic's name comes from names.
func StampOf(r *record.Record, names *record.Slab) (s Stamp, ok bool) {
	b := r.Header(Header)
	if len(b) < fixedBytes || len(b) > fixedBytes+MaxTopicBytes || b[0] != version1 {
		return s, false
	}
	s.Replay, s.Passed, s.Time = b[1]&replayFlag != 0, b[1]&passedFlag != 0, record.Time(binary.BigEndian.Uint64(b[2:]))
	s.Partition, s.Offset = int32(binary.BigEndian.Uint32(b[10:])), int64(binary.BigEndian.Uint64(b[14:]))
	s.Path, s.Tie, s.Topic = binary.BigEndian.Uint64(b[22:]), record.Time(binary.BigEndian.Uint64(b[30:])), record.Name(names, b[fixedBytes:])
	return s, s.Partition >= 0 && s.Offset >= 0
}

// AtSource returns a record that has been passed on to a step as one of the topic that it was first written to. Any other stays as it is.
func AtSource(r *record.Record) *record.Record {
	b := r.Header(Header)
	if len(b) <= fixedBytes || b[0] != version1 || b[1]&passedFlag == 0 {
		return r
	}
	shown := *r
	shown.Topic, shown.Partition, shown.Offset = string(b[fixedBytes:]), int32(binary.BigEndian.Uint32(b[10:])), int64(binary.BigEndian.Uint64(b[14:]))
	return &shown
}
