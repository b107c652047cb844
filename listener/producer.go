package listener

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/fx"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// Produces declares a topic that the app writes to, and lets any constructor
// take a [Producer] of T. Every record gets the headers given here. Pass the
// result to app.Run.
func Produces[T any](topic string, headers ...Header) fx.Option {
	if err := topology.CheckTopic(topic); err != nil {
		return fx.Error(fmt.Errorf("listener.Produces: %w", err))
	}
	return fx.Options(
		fx.Supply(fx.Annotate(topology.Topic{Name: topic}, fx.ResultTags(topology.TopicsGroup))),
		fx.Provide(func(sender topology.Sender) Producer[T] {
			return Producer[T]{destination{topic, headers}, sender}
		}),
	)
}

// Producer writes records from anywhere, such as an HTTP handler. It is safe
// for concurrent use.
//
// Its records are no part of a listener's guarantee: sent from a handler, they
// stay sent when the handler fails. Use an [Output] there.
type Producer[T any] struct {
	to     destination
	sender topology.Sender
}

// Message is one record for [Producer.SendAll].
type Message[T any] struct {
	Key     string
	Value   T
	Headers []Header
}

// Send writes a record and waits until all in-sync replicas have it. The key
// picks the partition as in Java clients; an empty key means none.
//
// It waits out a broker outage for up to two minutes. After an error, or when
// ctx ends first, the record may still arrive.
func (p Producer[T]) Send(ctx context.Context, key string, value T, headers ...Header) error {
	return p.SendAll(ctx, []Message[T]{{key, value, headers}})
}

// SendAll is Send for many records, kept in order, with one wait for them all.
// If one cannot be encoded or is too large, none is sent.
func (p Producer[T]) SendAll(ctx context.Context, messages []Message[T]) error {
	if p.sender == nil {
		return errors.New("this Producer was not injected; declare it with listener.Produces")
	}
	outs := make([]*record.Out, len(messages))
	for i, m := range messages {
		data, err := codec.Encode(m.Value)
		if err != nil {
			return fmt.Errorf("encoding a record for topic %s: %w", p.to.topic, err)
		}
		outs[i] = p.to.record(ctx, m.Key, data, m.Headers)
	}
	return p.sender.Send(ctx, p.to.topic, outs)
}
