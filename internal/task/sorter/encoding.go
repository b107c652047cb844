package sorter

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/record"
)

// Only the process that has written an entry reads it, so this format has no version.

// maxPositionBytes bounds the start of an entry.
const maxPositionBytes = 7*binary.MaxVarintLen64 + order.MaxTopicBytes

const (
	replay = 1 << iota
	appendTime
	hasTimestamp
)

func encode(b []byte, e *order.Entry) []byte {
	r, flags := e.Record, uint64(0)
	for i, set := range [...]bool{e.Replay, r.AppendTime, !r.Timestamp.IsZero()} {
		if set {
			flags |= 1 << i
		}
	}
	for _, n := range [...]uint64{uint64(e.Time), uint64(e.Tie), uint64(e.Partition), uint64(e.Offset), e.Path, uint64(e.Own)} {
		b = binary.AppendUvarint(b, n)
	}
	b = appendText(b, e.Topic)
	for _, n := range [...]uint64{
		flags, uint64(e.Event - e.Time), uint64(e.Input), uint64(r.Partition), uint64(r.Timestamp.Unix()), uint64(r.Timestamp.Nanosecond()), uint64(len(r.Headers)),
	} {
		b = binary.AppendUvarint(b, n)
	}
	b = appendBytes(appendBytes(appendText(b, r.Topic), r.Key), r.Value)
	for _, h := range r.Headers {
		b = appendBytes(appendText(b, h.Name), h.Value)
	}
	return b
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))+1), text...)
}

// appendBytes keeps null apart from empty.
func appendBytes(b, data []byte) []byte {
	if data == nil {
		return append(b, 0)
	}
	return append(binary.AppendUvarint(b, uint64(len(data))+1), data...)
}

type reader []byte

func (r *reader) number() uint64 {
	n, size := binary.Uvarint(*r)
	*r = (*r)[size:]
	return n
}

func (r *reader) bytes() (data []byte) {
	if n := r.number(); n > 0 {
		data, *r = (*r)[:n-1:n-1], (*r)[n-1:]
	}
	return data
}

// position reads what starts an entry.
func (r *reader) position(names *record.Slab) (p order.Position) {
	p.Time, p.Tie = record.Time(r.number()), record.Time(r.number())
	p.Partition, p.Offset, p.Path, p.Own = int32(r.number()), int64(r.number()), r.number(), int64(r.number())
	p.Topic = record.Name(names, r.bytes())
	return p
}

func decode(data []byte, names *record.Slab) *order.Entry {
	in, r := reader(bytes.Clone(data)), new(record.Record)
	e := &order.Entry{Position: in.position(names), Record: r}
	flags := in.number()
	e.Event, e.Input, r.Partition = e.Time+record.Time(in.number()), int(in.number()), int32(in.number())
	if timestamp := time.Unix(int64(in.number()), int64(in.number())); flags&hasTimestamp != 0 {
		r.Timestamp = timestamp
	}
	e.Replay, r.AppendTime, r.Offset, r.Headers = flags&replay != 0, flags&appendTime != 0, e.Own, make([]record.Header, in.number())
	r.Topic, r.Key, r.Value = record.Name(names, in.bytes()), in.bytes(), in.bytes()
	for i := range r.Headers {
		r.Headers[i] = record.Header{Name: record.Name(names, in.bytes()), Value: in.bytes()}
	}
	return e
}
