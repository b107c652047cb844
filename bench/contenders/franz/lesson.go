package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/bench/internal/lesson"
	"github.com/headwater/headwater/bench/internal/meter"
)

// oneGroup reads each reading once, and fans it out in memory.
func oneGroup(ctx context.Context, m *meter.Meter) error {
	return consume(ctx, m.Brokers, m.Topic, m.Group, readings(func(r lesson.Reading) {
		for good := r.Location; good < m.Goods; good += m.Locations {
			check(m, good, r)
		}
	}))
}

// groupPerGood leaves the fan-out to Kafka.
func groupPerGood(ctx context.Context, m *meter.Meter) error {
	consumers, ctx := errgroup.WithContext(ctx)
	for good := range m.Goods {
		consumers.Go(func() error {
			topic, group := m.LocationTopic(good%m.Locations), fmt.Sprint(m.Group, "-", good)
			return consume(ctx, m.Brokers, topic, group, readings(func(r lesson.Reading) { check(m, good, r) }))
		})
	}
	return consumers.Wait()
}

func readings(handle func(lesson.Reading)) func(*kgo.Record) error {
	return func(record *kgo.Record) error {
		var r lesson.Reading
		if err := json.Unmarshal(record.Value, &r); err != nil {
			return err
		}
		handle(r)
		return nil
	}
}

func check(m *meter.Meter, good int, r lesson.Reading) {
	m.Fold(good, r.Excess(good))
	m.Handled(r.ID)
}
