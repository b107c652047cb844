package listener

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
)

// Produces declares a topic that the app writes to, and lets any constructor
// take a [Producer] of T. Pass the result to app.Run.
func Produces[T any](topic string, options ...OutputOption) fx.Option {
	first := typed[T](outlet(topic, options))
	return fx.Options(
		needTopic(topic),
		described(topology.Declared{Writes: &first}),
		fx.Provide(func(env *topology.Environment, sender topology.Sender, further furtherOutlets) (Producer[T], error) {
			topics, err := openTopicSet[T](env, append([]topology.Outlet{first}, outletsOf[T](further.All)...))
			return Producer[T]{topics: topics, sending: sending{Sender: sender}}, err
		}),
	)
}

// AlsoProduces declares a further topic for the [Producer] of T that [Produces] has declared,
// in any module. [Producer.To] chooses it.
func AlsoProduces[T any](topic string, options ...OutputOption) fx.Option {
	o := typed[T](outlet(topic, options))
	return fx.Options(needTopic(topic), described(topology.Declared{Writes: &o}), fx.Supply(fx.Annotate(o, fx.ResultTags(`group:"headwater.outlets"`))))
}

type furtherOutlets struct {
	fx.In

	All []topology.Outlet `group:"headwater.outlets"`
}

func needTopic(name string) fx.Option {
	return fx.Supply(fx.Annotate(topology.Topic{Name: name}, fx.ResultTags(topology.TopicsGroup)))
}

// Producer writes records from anywhere, such as an HTTP handler. It is safe
// for concurrent use.
//
// Its records are no part of a listener's guarantee: sent from a handler, they
// stay sent when the handler fails. Use an [Output] there.
//
// An error is one of [ErrBadRecord], [ErrRefused] and [ErrUnavailable].
type Producer[T any] struct {
	topics *topicSet[T]
	sending
	at time.Time
}

// To returns the producer for the topic of [Produces] or one of [AlsoProduces]. Call it once in a
// constructor, or for each record. Sending to any other topic is an [ErrBadRecord].
func (p Producer[T]) To(topic string) Producer[T] {
	return Producer[T]{p.topics.choose(topic), p.sending, p.at}
}

// At returns a producer whose records have that timestamp, in place of the time at which they are
// sent. The zero time sets none. Kafka's retention goes by the timestamp.
func (p Producer[T]) At(timestamp time.Time) Producer[T] {
	return Producer[T]{p.topics, p.sending, timestamp}
}

// Message is one record for [Producer.SendAll].
type Message[T any] struct {
	Key     string
	Value   T
	Headers []Header
	// Timestamp, unless it is zero, is as for [Producer.At].
	Timestamp time.Time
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
	return p.send(ctx, 1, func(int) (*record.Out, error) { return p.topics.to.record(ctx, p.at, key, &value, headers) })
}

// Tombstone is SendKeyed with a null value, which deletes the key from a compacted topic.
func (p Producer[T]) Tombstone(ctx context.Context, key any, headers ...Header) error {
	return p.send(ctx, 1, func(int) (*record.Out, error) { return p.topics.to.record(ctx, p.at, key, nil, headers) })
}

// SendAll is Send for many records, kept in order, with one wait for them all.
// If one cannot be encoded or is too large, none is sent.
func (p Producer[T]) SendAll(ctx context.Context, messages []Message[T]) error {
	return p.send(ctx, len(messages), func(i int) (*record.Out, error) {
		return p.topics.to.record(ctx, cmp.Or(messages[i].Timestamp, p.at), messages[i].Key, &messages[i].Value, messages[i].Headers)
	})
}

func (p Producer[T]) send(ctx context.Context, n int, encode func(int) (*record.Out, error)) (err error) {
	if p.Sender == nil {
		return errors.New("this Producer was not injected; declare it with listener.Produces")
	} else if p.topics.unknown != nil {
		return encodeError(p.topics.unknown)
	}
	outs := make([]*record.Out, n)
	for i := range outs {
		if outs[i], err = encode(i); err != nil {
			return encodeError(err)
		}
	}
	return sendError(p.Sender.Send(ctx, p.topics.to.Topic, outs))
}
