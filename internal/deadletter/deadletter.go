// Package deadletter turns a failed record into a dead letter with the headers
// that Spring Kafka uses.
//
// It may import record and failure.
package deadletter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/failure"
	"github.com/headwater/headwater/internal/record"
)

const (
	origin = "kafka_dlt-original-"
	cause  = "kafka_dlt-exception-"
	// keyCause is Spring's name for the cause when the key failed.
	keyCause = "kafka_dlt-key-exception-"

	maxMessage = 4 << 10
	maxStack   = 16 << 10
)

// Forms returns the record's dead letter in three forms, for topics with less
// and less room: with origin and cause, with its origin, and as it was received.
// Key, value and the record's own headers are intact in all of them.
func Forms(r *record.Record, topic *record.Topic, group string, failed *failure.Error) [3]*record.Out {
	partition := r.Partition
	if partition >= topic.Facts().Partitions {
		partition = record.AnyPartition
	}
	// A record that fails again gets a further origin, but only the new cause.
	own := slices.DeleteFunc(slices.Clone(r.Headers), func(h record.Header) bool {
		return strings.HasPrefix(h.Name, cause) || strings.HasPrefix(h.Name, keyCause)
	})
	withOrigin := slices.Concat(own, originHeaders(r, group))
	var forms [3]*record.Out
	for i, headers := range [][]record.Header{slices.Concat(withOrigin, causeHeaders(failed)), withOrigin, own} {
		forms[i] = &record.Out{Topic: topic, Partition: partition, Key: r.Key, Value: r.Value, Headers: headers}
	}
	return forms
}

func originHeaders(r *record.Record, group string) []record.Header {
	timestamp, timestampType := r.Timestamp.UnixMilli(), "CreateTime"
	if r.Timestamp.IsZero() {
		timestamp, timestampType = -1, "NoTimestampType"
	} else if r.AppendTime {
		timestampType = "LogAppendTime"
	}
	return []record.Header{
		{Name: origin + "topic", Value: []byte(r.Topic)},
		{Name: origin + "partition", Value: binary.BigEndian.AppendUint32(nil, uint32(r.Partition))},
		{Name: origin + "offset", Value: binary.BigEndian.AppendUint64(nil, uint64(r.Offset))},
		{Name: origin + "timestamp", Value: binary.BigEndian.AppendUint64(nil, uint64(timestamp))},
		{Name: origin + "timestamp-type", Value: []byte(timestampType)},
		{Name: origin + "consumer-group", Value: []byte(group)},
	}
}

func causeHeaders(failed *failure.Error) []record.Header {
	root := failed.Err
	for inner := root; inner != nil; inner = errors.Unwrap(inner) {
		root = inner
	}
	message := failed.Error()
	return []record.Header{
		{Name: cause + "fqcn", Value: []byte("headwater." + failed.Kind)},
		{Name: cause + "cause-fqcn", Value: fmt.Appendf(nil, "%T", root)},
		{Name: cause + "message", Value: clip(message, maxMessage)},
		{Name: cause + "stacktrace", Value: clip(strings.TrimSpace(message+"\n"+string(failed.Stack)), maxStack)},
	}
}

func clip(text string, limit int) []byte {
	return []byte(strings.ToValidUTF8(text[:min(len(text), limit)], "?"))
}
