package workload

import (
	"encoding/json"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/listener"
)

func orderRecord(topic string, o order.Record) *kgo.Record {
	return &kgo.Record{Topic: topic, Key: []byte(o.Key), Value: o.Value, Headers: []kgo.RecordHeader{{Key: order.TypeHeader, Value: []byte(o.Type)}}}
}

func jsonRecord[T any](topic, key, eventType string, payload T) *kgo.Record {
	value, err := json.Marshal(payload)
	if err != nil {
		panic(err) // The payloads are plain data.
	}
	return &kgo.Record{Topic: topic, Key: []byte(key), Value: value, Headers: []kgo.RecordHeader{{Key: listener.DefaultTypeHeader, Value: []byte(eventType)}}}
}

func orders(topic string, source *order.Source, n int) iter.Seq[*kgo.Record] {
	return times(n, func(int) *kgo.Record { return orderRecord(topic, source.Next(0)) })
}

func times[T any](n int, next func(i int) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := 0; i < n && yield(next(i)); i++ {
		}
	}
}

// paced asks for the items on a fixed schedule, and catches up after a delay.
// No single wait is longer than the time between two items.
func paced[T any](perSecond int, items iter.Seq[T]) iter.Seq[T] {
	return func(yield func(T) bool) {
		due := time.Now()
		for item := range items {
			if !yield(item) {
				return
			}
			due = due.Add(time.Second / time.Duration(perSecond))
			time.Sleep(time.Until(due))
		}
	}
}
