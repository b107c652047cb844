package table

import (
	"encoding/binary"
	"slices"
)

// A database's table can be truncated. The record that says so has no key and is in one partition,
// so rows from before it may still come in the others. They are stored, and hidden when they are read.

// place is where a change is in the topic and in the database's log.
type place struct {
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Millis    int64  `json:"timestamp"`
	Position  uint64 `json:"position"`
}

// In a table of changes, a row's origin is followed by its offset, its position, and a byte that
// is 1 if the rest is the text of an error.
const changeBytes = originBytes + 8 + 8 + 1

func appendChange(origin []byte, e *entry) []byte {
	row := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(origin, uint64(e.Offset)), e.Position)
	if e.badValue != nil {
		return append(append(row, 1), e.badValue.Error()...)
	}
	return append(append(row, 0), e.Row...)
}

// noteTruncate keeps each partition's latest.
func (at *positions) noteTruncate(e *entry) {
	at.Truncates = append(slices.DeleteFunc(at.Truncates, func(p place) bool { return p.Partition == e.Partition }),
		place{e.Partition, e.Offset, e.Timestamp.UnixMilli(), e.Position})
}

// truncated reports whether a stored row is from before a truncate. Within a partition the offsets
// say so, and otherwise the timestamps, and then the database's log.
func (at *positions) truncated(row []byte) bool {
	partition, millis := parseOrigin(row)
	offset, position := int64(binary.BigEndian.Uint64(row[originBytes:])), binary.BigEndian.Uint64(row[originBytes+8:])
	return slices.ContainsFunc(at.Truncates, func(p place) bool {
		if p.Partition == partition {
			return offset < p.Offset
		}
		return millis < p.Millis || millis == p.Millis && position < p.Position
	})
}
