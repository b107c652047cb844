package listener

import (
	"context"
	"strconv"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/call"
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

// Header is one header of a record: struct{ Name string; Value []byte }.
// A nil Value is Kafka's null.
type Header = record.Header

// Type returns the event-type header with that value, which routes an outgoing
// record to the receiver's [On].
func Type(value string) Header {
	return Header{Name: DefaultTypeHeader, Value: []byte(value)}
}

// RecordID returns "topic/partition/offset" of the record being handled. It is
// the same on every attempt and every replica, so another system can use it to
// drop repeated calls. Outside a handler it is empty.
func RecordID(ctx context.Context) string {
	c := call.From(ctx)
	if c == nil {
		return ""
	}
	return c.Record.String() + "/" + strconv.FormatInt(c.Record.Offset, 10)
}

// Log returns the app's logger with the topic, partition, offset and key of the
// record being handled. Outside a handler it is zap's global logger.
func Log(ctx context.Context) *zap.Logger {
	if c := call.From(ctx); c != nil {
		return c.Log()
	}
	return zap.L()
}
