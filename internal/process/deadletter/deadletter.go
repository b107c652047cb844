// Package deadletter turns a failed record into a dead letter or a record for a
// retry topic, with the headers that Spring Kafka uses.
//
// It may import record and failure.
package deadletter

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

const (
	// Header names start with one of these, on a dead letter or in a retry topic.
	letterPrefix = "kafka_dlt-"
	retryPrefix  = "kafka_"
	// GroupHeader names the group in which a record failed, in both cases.
	GroupHeader = letterPrefix + "original-consumer-group"
	// ForGroupHeader, on a replayed dead letter, names the one group that is to handle it.
	ForGroupHeader = "headwater-for-group"
	// FirstTimestampHeader, on a replayed dead letter, is its record's timestamp in
	// decimal milliseconds.
	FirstTimestampHeader = "headwater-first-timestamp"
	// StateHeader marks a window or timer, in place of a record, with its store's name.
	StateHeader = "headwater-state"

	maxMessage = 4 << 10
	maxStack   = 16 << 10
)

// Forms returns the record's dead letter in three forms, for topics with less
// and less room: with origin and cause, with its origin, and as it was received.
// Key, value and the record's own headers are intact in all of them.
func Forms(r *record.Record, topic *record.Topic, group string, failed *failure.Error) [3]*record.Out {
	// A record that fails again gets a further origin, but only the new cause.
	own := without(r.Headers, letterPrefix+"exception-", letterPrefix+"key-exception-")
	withOrigin := slices.Concat(own, originHeaders(letterPrefix, r, group))
	var forms [3]*record.Out
	for i, headers := range [][]record.Header{slices.Concat(withOrigin, causeHeaders(letterPrefix, failed)), withOrigin, own} {
		forms[i] = copyTo(topic, r, headers)
	}
	return forms
}

// copyTo keeps the partition's number where the topic has it.
func copyTo(topic *record.Topic, r *record.Record, headers []record.Header) *record.Out {
	partition := r.Partition
	if partition >= topic.Facts().Partitions {
		partition = record.AnyPartition
	}
	return &record.Out{Topic: topic, Partition: partition, Key: r.Key, Value: r.Value, Headers: headers}
}

func without(headers []record.Header, prefixes ...string) []record.Header {
	return slices.DeleteFunc(slices.Clone(headers), func(h record.Header) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(h.Name, prefix) })
	})
}

func originHeaders(prefix string, r *record.Record, group string) []record.Header {
	origin := prefix + "original-"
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
		{Name: GroupHeader, Value: []byte(group)},
	}
}

func causeHeaders(prefix string, failed *failure.Error) []record.Header {
	cause := prefix + "exception-"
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
