package listener

import (
	"context"
	"errors"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// Produces declares a topic that the app writes to, and lets any constructor
// take a [Producer] of T. Pass the result to app.Run.
func Produces[T any](topic string, options ...OutputOption) fx.Option {
	return fx.Options(
		needTopic(topic),
		sketch(topology.Sketch{Writes: new(typed[T](outlet(topic, options)))}),
		fx.Provide(func(env *topology.Environment, sender topology.Sender) (Producer[T], error) {
			to, err := openDestination[T](env, outlet(topic, options))
			return Producer[T]{to, sender}, err
		}),
	)
}

func needTopic(name string) fx.Option {
	return fx.Supply(fx.Annotate(topology.Topic{Name: name}, fx.ResultTags(topology.TopicsGroup)))
}

// Producer writes records from anywhere, such as an HTTP handler. It is safe
// for concurrent use.
//
// Its records are no part of a listener's guarantee: sent from a handler, they
// stay sent when the handler fails. Use an [Output] there.
type Producer[T any] struct {
	to     *destination[T]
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
	return p.SendKeyed(ctx, key, value, headers...)
}

// SendKeyed is Send with a key of any type that the producer's [KeyFormat] can write.
func (p Producer[T]) SendKeyed(ctx context.Context, key any, value T, headers ...Header) error {
	return p.send(ctx, 1, func(int) (*record.Out, error) { return p.to.record(ctx, key, &value, headers) })
}

// SendAll is Send for many records, kept in order, with one wait for them all.
// If one cannot be encoded or is too large, none is sent.
func (p Producer[T]) SendAll(ctx context.Context, messages []Message[T]) error {
	return p.send(ctx, len(messages), func(i int) (*record.Out, error) {
		return p.to.record(ctx, messages[i].Key, &messages[i].Value, messages[i].Headers)
	})
}

func (p Producer[T]) send(ctx context.Context, n int, encode func(int) (*record.Out, error)) (err error) {
	if p.sender == nil {
		return errors.New("this Producer was not injected; declare it with listener.Produces")
	}
	outs := make([]*record.Out, n)
	for i := range outs {
		if outs[i], err = encode(i); err != nil {
			return err
		}
	}
	return p.sender.Send(ctx, p.to.Topic, outs)
}
