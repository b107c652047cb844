// Command franz is a bare poll loop on franz-go. It also plays both sides of
// the design lesson, so that they differ in nothing but the design.
package main

import (
	"context"
	"log"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
)

func main() {
	ctx, m := context.Background(), meter.Start()
	switch m.Job {
	case meter.Orders:
		handler := order.Handler{Meter: m}
		meter.Must(consume(ctx, m.Brokers, m.Topic, m.Group, func(r *kgo.Record) error {
			return handler.Dispatch(eventType(r), r.Value)
		}))
	case meter.OneGroup:
		meter.Must(oneGroup(ctx, m))
	case meter.GroupPerGood:
		meter.Must(groupPerGood(ctx, m))
	default:
		log.Fatalf("no job %q", m.Job)
	}
}

func consume(ctx context.Context, brokers, topic, group string, handle func(*kgo.Record) error) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topic), kgo.DisableClientMetrics())
	if err != nil {
		return err
	}
	defer client.Close()
	for {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return err
		}
		for record := range fetches.RecordsAll() {
			if err := handle(record); err != nil {
				return err
			}
		}
	}
}

func eventType(record *kgo.Record) string {
	for _, header := range record.Headers {
		if header.Key == order.TypeHeader {
			return string(header.Value)
		}
	}
	return ""
}
