// Command watermill is a Watermill router on its Kafka subscriber, which handles
// partitions in parallel and each in order.
package main

import (
	"context"

	"github.com/IBM/sarama"
	"github.com/ThreeDotsLabs/watermill"
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
	"github.com/ThreeDotsLabs/watermill/message"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
)

func main() {
	m := meter.Start()
	config := kafka.DefaultSaramaSubscriberConfig()
	config.Version = sarama.V3_6_0_0 // Watermill's default is older than Kafka 4 accepts.
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	logger := watermill.NewStdLogger(false, false)
	subscriber, err := kafka.NewSubscriber(kafka.SubscriberConfig{
		Brokers:               []string{m.Brokers},
		ConsumerGroup:         m.Group,
		Unmarshaler:           kafka.DefaultMarshaler{},
		OverwriteSaramaConfig: config,
	}, logger)
	meter.Must(err)
	router, err := message.NewRouter(message.RouterConfig{}, logger)
	meter.Must(err)
	handler := order.Handler{Meter: m}
	router.AddConsumerHandler("orders", m.Topic, subscriber, func(msg *message.Message) error {
		return handler.Dispatch(msg.Metadata.Get(order.TypeHeader), msg.Payload)
	})
	meter.Must(router.Run(context.Background()))
}
