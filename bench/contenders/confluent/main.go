// Command confluent is a bare poll loop on the client that Headwater uses.
package main

import (
	"log"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
)

func main() {
	m := meter.Start()
	consumer, err := kafka.NewConsumer(&kafka.ConfigMap{
		"bootstrap.servers":   m.Brokers,
		"group.id":            m.Group,
		"auto.offset.reset":   "earliest",
		"enable.metrics.push": false,
		// By default a full queue stops fetching for a second.
		"fetch.queue.backoff.ms":     5,
		"queued.max.messages.kbytes": 8192,
	})
	meter.Must(err)
	meter.Must(consumer.Subscribe(m.Topic, nil))
	handler := order.Handler{Meter: m}
	for {
		switch event := consumer.Poll(100).(type) {
		case *kafka.Message:
			meter.Must(handler.Dispatch(eventType(event), event.Value))
		case kafka.Error:
			log.Print(event)
		}
	}
}

func eventType(message *kafka.Message) string {
	for _, header := range message.Headers {
		if header.Key == order.TypeHeader {
			return string(header.Value)
		}
	}
	return ""
}
