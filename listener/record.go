package listener

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/record"
)

// Record is a handler's parameter that takes any record, undecoded. A nil Key
// or Value is Kafka's null.
type Record struct {
	Topic     string    `kafka:"topic"`
	Partition int32     `kafka:"partition"`
	Offset    int64     `kafka:"offset"`
	Timestamp time.Time `kafka:"timestamp"`
	Key       []byte    `kafka:"key"`
	Value     []byte    `kafka:"payload"`
	Headers   []Header  `kafka:"headers"`
}

// view shares the record's bytes, so it must not be changed.
func view(r *record.Record) Record {
	return Record{r.Topic, r.Partition, r.Offset, r.Timestamp, r.Key, r.Value, r.Headers}
}

// Header returns the value of the last header with that name, or nil.
func (r Record) Header(name string) []byte { return (&record.Record{Headers: r.Headers}).Header(name) }

// Failure is why a record became a dead letter, and where it first was.
type Failure struct {
	Topic     string
	Partition int32
	Offset    int64
	Group     string
	// Cause is a kind such as "headwater.Permanent", or a Java exception's class.
	Cause string
	// Message is the error's text.
	Message string
}

// Failure reads the headers of a dead letter, whether Headwater or Spring wrote it.
func (r Record) Failure() Failure {
	l := deadletter.Read(&record.Record{Headers: r.Headers})
	return Failure{l.Topic, l.Partition, l.Offset, l.Group, l.Cause, l.Message}
}

// Header is one header of a record: struct{ Name string; Value []byte }.
// A nil Value is Kafka's null.
type Header = record.Header

// Type returns the event-type header with that value, which routes an outgoing
// record to the receiver's [On].
//
// An output writes it as the header that its readers use: the one that [TypeAs] names, or
// that of a [CloudEvent]. It adds any other on which a listener of the same app routes the topic.
func Type(value string) Header {
	return Header{Name: DefaultTypeHeader, Value: []byte(value)}
}

// SpringType returns the __TypeId__ header with that class name or token, which
// routes an outgoing record to the receiver's @KafkaHandler.
func SpringType(value string) Header {
	return Header{Name: SpringTypeHeader, Value: []byte(value)}
}

// Now is time.Now, except under package listenertest, whose clock a test moves. For a record that
// a rebuild with --no-emit handles again, it is the record's timestamp.
func Now(ctx context.Context) time.Time {
	if c := call.From(ctx); c != nil {
		return c.Now()
	}
	return time.Now()
}

// RecordID returns "topic/partition/offset" of the record being handled. It is the same on
// every attempt and every replica, and in every retry topic, so another system can use it
// to drop repeated calls. A replayed dead letter is a new record. For a window or timer, its
// state's name, key, id and time stand in for the offset. Outside a handler it is empty.
//
// For a batch of several it is the first and last id with ".." between them. The next attempt
// may have another batch, so use [RecordIDs] there.
func RecordID(ctx context.Context) string {
	c := call.From(ctx)
	if c == nil {
		return ""
	}
	if m := c.Times; m != nil && m.Store != "" {
		return fmt.Sprintf("%s/%s/%q/%q/%s", c.Record.TopicPartition, m.Store, c.Record.Key, m.ID, m.At.Format(time.RFC3339Nano))
	}
	records := c.Records()
	if len(records) > 1 {
		return idOf(c, records[0]) + ".." + idOf(c, records[len(records)-1])
	}
	return idOf(c, records[0])
}

// RecordIDs returns the [RecordID] of each record that a batch handler has got, in their order.
// For any other handler there is one, and outside a handler none.
func RecordIDs(ctx context.Context) (ids []string) {
	c := call.From(ctx)
	if c == nil {
		return nil
	} else if c.Batch == nil {
		return []string{RecordID(ctx)}
	}
	for _, r := range c.Records() {
		ids = append(ids, idOf(c, r))
	}
	return ids
}

func idOf(c *call.Call, r *record.Record) string {
	from, offset := r.TopicPartition, r.Offset
	if c.Listener().ReadsRetries() {
		if origin := deadletter.Read(r); origin.Topic != "" {
			from, offset = origin.TopicPartition, origin.Offset
		}
	}
	return from.String() + "/" + strconv.FormatInt(offset, 10)
}

// Log returns the app's logger with the topic, partition, offset and key of the
// record being handled. Outside a handler it is zap's global logger.
func Log(ctx context.Context) *zap.Logger {
	if c := call.From(ctx); c != nil {
		return c.Log()
	}
	return zap.L()
}
