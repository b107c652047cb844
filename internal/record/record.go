package record

import (
	"strconv"
	"time"
)

// Header is one header of a record. A nil Value is Kafka's null.
type Header struct {
	Name  string
	Value []byte
}

// IsOutputOption lets a header be a listener.OutputOption.
func (Header) IsOutputOption() {}

// TopicPartition names one partition of one topic.
type TopicPartition struct {
	Topic     string
	Partition int32
}

func (tp TopicPartition) String() string {
	return tp.Topic + "/" + strconv.Itoa(int(tp.Partition))
}

// Record is a consumed record. A nil Key or Value is Kafka's null, which is not
// the same as an empty one. One from a client is a view of its fetch, and keeps all of that in memory.
type Record struct {
	TopicPartition
	Offset    int64
	Timestamp time.Time
	// AppendTime is set when the broker, not the producer, chose Timestamp.
	AppendTime bool
	Key        []byte
	Value      []byte
	Headers    []Header
	// Time is the one by which a listener in time order places the record, if it has one.
	Time Time
}

// Detached returns a copy that keeps nothing else in memory.
func (r *Record) Detached() *Record {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Value)
	}
	bytes := make([]byte, 0, size)
	own := func(data []byte) []byte {
		if data == nil {
			return nil
		}
		bytes = append(bytes, data...)
		return bytes[len(bytes)-len(data) : len(bytes) : len(bytes)]
	}
	whole := &struct {
		Record
		firstHeader [1]Header
	}{Record: *r}
	whole.Key, whole.Value, whole.Headers = own(r.Key), own(r.Value), whole.firstHeader[:0]
	for _, h := range r.Headers {
		whole.Headers = append(whole.Headers, Header{h.Name, own(h.Value)})
	}
	return &whole.Record
}

// Header returns the value of the last header with that name, or nil.
func (r *Record) Header(name string) []byte {
	for i := len(r.Headers) - 1; i >= 0; i-- {
		if r.Headers[i].Name == name {
			return r.Headers[i].Value
		}
	}
	return nil
}

// Size bounds the record's length on the wire, uncompressed and in a batch of
// its own. It also stands for the memory the record takes.
func (r *Record) Size() int { return size(r.Key, r.Value, r.Headers) }

// AnyPartition leaves the choice of partition to the record's key.
const AnyPartition int32 = -1

// Out is a record to produce.
type Out struct {
	Topic     *Topic
	Partition int32
	// Change marks a changelog record: a later one with the same key replaces it.
	Change bool
	// Stored is set once Kafka holds the record for good.
	Stored  bool
	Key     []byte
	Value   []byte
	Headers []Header
	// Millis is its timestamp, or 0 for the time at which it is written.
	Millis int64
	// Next is the offset after a record that a transaction has stored, or 0 if unknown. That may be so of all but the
	// last in a row of records for one partition.
	Next int64
}

// Timestamp is the zero time unless one is set.
func (o *Out) Timestamp() time.Time {
	if o.Millis == 0 {
		return time.Time{}
	}
	return time.UnixMilli(o.Millis)
}

// Size is as [Record.Size].
func (o *Out) Size() int { return size(o.Key, o.Value, o.Headers) }

// Upper bounds of the framing in Kafka's record batch format, version 2.
const (
	batchFraming  = 61
	recordFraming = 36
	headerFraming = 10
)

func size(key, value []byte, headers []Header) int {
	n := batchFraming + recordFraming + len(key) + len(value)
	for _, h := range headers {
		n += headerFraming + len(h.Name) + len(h.Value)
	}
	return n
}

// Commit is a group's position in one partition.
type Commit struct {
	TopicPartition
	Offset   int64
	Metadata string
	// Epoch is that of the last record that was read, or a later one whose leader had them all.
	Epoch LeaderEpoch
	// Follows is set in a member's commit for a topic that it does not subscribe to, which it reads
	// along with an assigned partition of the same commit.
	Follows bool
}

// NoOffset is the Offset of a partition for which the group has no commit.
const NoOffset int64 = -1
