package deadletter

import (
	"encoding/binary"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/record"
)

// Letter is what a dead letter's headers say. Missing ones leave zero values.
type Letter struct {
	record.TopicPartition
	Offset                int64
	Group, Cause, Message string
}

// Read understands both of Spring's sets of headers: a listener with retry topics
// writes those of a retry to its dead letters too.
func Read(r *record.Record) Letter {
	first := func(names ...string) []byte {
		for _, name := range names {
			if value := r.Header(name); value != nil {
				return value
			}
		}
		return nil
	}
	// The origin of a retry is the main topic, so it says more.
	origin := func(name string) []byte { return first(retryPrefix+"original-"+name, letterPrefix+"original-"+name) }
	cause := func(name string) string {
		return string(first(letterPrefix+"exception-"+name, letterPrefix+"key-exception-"+name, retryPrefix+"exception-"+name, retryPrefix+"key-exception-"+name))
	}
	l := Letter{Group: string(r.Header(GroupHeader)), Cause: cause("fqcn"), Message: cause("message")}
	// Spring wraps what a listener throws, always in the same class.
	if inner := cause("cause-fqcn"); inner != "" && strings.HasSuffix(l.Cause, ".ListenerExecutionFailedException") {
		l.Cause = inner
	}
	l.Topic = string(origin("topic"))
	if value := origin("partition"); len(value) == 4 {
		l.Partition = int32(binary.BigEndian.Uint32(value))
	}
	if value := origin("offset"); len(value) == 8 {
		l.Offset = int64(binary.BigEndian.Uint64(value))
	}
	return l
}

// FirstTimestamp is the record's own, unless it is the replay of a dead letter.
func FirstTimestamp(r *record.Record) time.Time {
	if value := r.Header(FirstTimestampHeader); value != nil && r.Header(ForGroupHeader) != nil {
		if millis, err := strconv.ParseInt(string(value), 10, 64); err == nil {
			return time.UnixMilli(millis)
		}
	}
	return r.Timestamp
}

// OriginalTimestamp is [FirstTimestamp] for a record that may be in a retry or dead-letter topic.
func OriginalTimestamp(r *record.Record) time.Time {
	if millis, err := strconv.ParseInt(string(r.Header(FirstTimestampHeader)), 10, 64); err == nil {
		return time.UnixMilli(millis)
	}
	// Each failure adds one, so the first is the earliest.
	for _, h := range r.Headers {
		if len(h.Value) == 8 && (h.Name == retryPrefix+"original-timestamp" || h.Name == letterPrefix+"original-timestamp") && int64(binary.BigEndian.Uint64(h.Value)) >= 0 {
			return time.UnixMilli(int64(binary.BigEndian.Uint64(h.Value)))
		}
	}
	return r.Timestamp
}

// KeepTimestamp returns the header that gives a letter's replay its [FirstTimestamp], unless
// the letter has it from an earlier replay or does not know.
func KeepTimestamp(letter *record.Record) (_ record.Header, needed bool) {
	value := letter.Header(letterPrefix + "original-timestamp")
	if len(value) != 8 || letter.Header(FirstTimestampHeader) != nil {
		return record.Header{}, false
	}
	millis := int64(binary.BigEndian.Uint64(value))
	return record.Header{Name: FirstTimestampHeader, Value: strconv.AppendInt(nil, millis, 10)}, millis >= 0
}
