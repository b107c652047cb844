//go:build cgo

package confluent

// #include <stdlib.h>
// #include "queue.h"
import "C"

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"time"
	"unsafe"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// queue reads a consumer's events straight from librdkafka, many with one call.
// The consumer's own Poll makes seven calls into C and a dozen allocations for each
// record, which costs more than all the rest of its way.
type queue struct {
	client, handle unsafe.Pointer
	batch          *C.batch
	records        []*record.Record
	slab           record.Slab
}

func newQueue(consumer *rdkafka.Consumer) (*queue, error) {
	client, handle := handleOf(consumer, "rk"), handleOf(consumer, "rkq")
	if client == nil || handle == nil {
		return nil, errors.New("this version of confluent-kafka-go is not supported; use the one in Headwater's go.mod")
	}
	return &queue{client: client, handle: handle, batch: (*C.batch)(C.calloc(1, C.sizeof_batch))}, nil
}

// handleOf returns one of librdkafka's, or nil. They are all that is taken from the client that it does not export.
func handleOf(consumer *rdkafka.Consumer, name string) unsafe.Pointer {
	field := reflect.ValueOf(consumer).Elem()
	for _, name := range []string{"handle", name} {
		if field.Kind() == reflect.Struct {
			field = field.FieldByName(name)
		}
	}
	if field.Kind() != reflect.Pointer {
		return nil
	}
	return field.UnsafePointer()
}

// length counts the events that are waiting.
func (q *queue) length() int { return int(C.rd_kafka_queue_length(q.handle)) }

// limitFetches sets the compressed bytes that the client asks a broker for.
func (q *queue) limitFetches(bytes int) { C.headwater_limit_fetches(q.client, C.int(bytes)) }

// bytes is the size of the last poll's records.
func (q *queue) bytes() int { return int(q.batch.size) }

// epoch is that of the last poll's record with that index.
func (q *queue) epoch(i int) record.LeaderEpoch {
	return record.LeaderEpochOf(int32(q.batch.records[i].leader_epoch))
}

func (q *queue) close() {
	C.free(unsafe.Pointer(q.batch.bytes))
	C.free(unsafe.Pointer(q.batch))
}

// fill takes a batch, and waits for one until timeout has passed or ctx ends.
func (q *queue) fill(ctx context.Context, timeout time.Duration, limit int) {
	C.headwater_poll(q.handle, q.batch, 0, C.int(limit), kafka.MaxPollBytes)
	if q.batch.count > 0 || q.batch.other != nil || ctx.Err() != nil {
		return
	}
	yielded := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(yielded)
		C.rd_kafka_queue_yield(q.handle)
	})
	C.headwater_poll(q.handle, q.batch, C.int(timeout.Milliseconds()), C.int(limit), kafka.MaxPollBytes)
	if !stop() {
		// The queue may be closed next.
		<-yielded
	}
}

// poll returns records, in a slice that the next poll reuses, and the event that
// came after them, if any.
func (q *queue) poll(ctx context.Context, timeout time.Duration, limit int) ([]*record.Record, rdkafka.Event, error) {
	q.fill(ctx, timeout, limit)
	var event rdkafka.Event
	if other := q.batch.other; other != nil {
		event = eventOf(other)
		C.rd_kafka_event_destroy(other)
	}
	clear(q.records)
	q.records = q.records[:0]
	q.slab.Begin(int(q.batch.count))
	rest := fields(C.GoBytes(unsafe.Pointer(q.batch.bytes), C.int(q.batch.size)))
	var topic string
	for i := range q.batch.count {
		if name := rest.next(); name != nil {
			topic = record.Name(&q.slab, name)
		}
		summary := &q.batch.records[i]
		r := q.record(summary, topic, &rest)
		if summary.err != 0 {
			return q.records, event, fmt.Errorf("reading %s: %w", r.TopicPartition, rdkafka.NewError(rdkafka.ErrorCode(summary.err), "", false))
		}
		q.records = append(q.records, r)
	}
	return q.records, event, nil
}

// record returns a view of the batch's copy.
func (q *queue) record(s *C.summary, topic string, rest *fields) *record.Record {
	r := q.slab.Next(int(s.headers))
	r.Topic, r.Partition, r.Offset = topic, int32(s.partition), int64(s.offset)
	if s.timestamp != -1 {
		r.Timestamp, r.AppendTime = time.UnixMilli(int64(s.timestamp)), rdkafka.TimestampType(s.timestamp_type) == rdkafka.TimestampLogAppendTime
	}
	r.Key, r.Value = rest.next(), rest.next()
	for i := range r.Headers {
		r.Headers[i] = record.Header{Name: record.Name(&q.slab, rest.next()), Value: rest.next()}
	}
	return r
}

// fields are the bytes of a batch, as queue.h lays them out.
type fields []byte

func (f *fields) next() (data []byte) {
	n, rest := int32(binary.NativeEndian.Uint32(*f)), (*f)[4:]
	if n >= 0 {
		data, rest = rest[:n:n], rest[n:]
	}
	*f = rest
	return data
}

// eventOf returns what the consumer's own Poll would, or nil for a kind that no
// one here uses.
func eventOf(e *C.event) rdkafka.Event {
	code := rdkafka.ErrorCode(C.rd_kafka_event_error(e))
	switch kind := C.rd_kafka_event_type(e); {
	case kind == C.EVENT_REBALANCE:
		var partitions []rdkafka.TopicPartition
		if list := C.rd_kafka_event_topic_partition_list(e); list != nil {
			for _, p := range unsafe.Slice(list.items, list.count) {
				partitions = append(partitions, partitionIn(&p))
			}
		}
		if code == rdkafka.ErrAssignPartitions {
			return rdkafka.AssignedPartitions{Partitions: partitions}
		}
		return rdkafka.RevokedPartitions{Partitions: partitions}
	case kind == C.EVENT_ERROR && code == rdkafka.ErrPartitionEOF:
		if p := C.rd_kafka_event_topic_partition(e); p != nil {
			defer C.rd_kafka_topic_partition_destroy(p)
			return rdkafka.PartitionEOF(partitionIn(p))
		}
	case kind == C.EVENT_ERROR:
		return rdkafka.NewError(code, C.GoString(C.rd_kafka_event_error_string(e)), code == rdkafka.ErrFatal || C.rd_kafka_event_error_is_fatal(e) != 0)
	case kind == C.EVENT_TOKEN_REFRESH:
		return rdkafka.OAuthBearerTokenRefresh{}
	}
	return nil
}

func partitionIn(p *C.partition) rdkafka.TopicPartition {
	return rdkafka.TopicPartition{Topic: new(C.GoString(p.topic)), Partition: int32(p.partition), Offset: rdkafka.Offset(p.offset)}
}
