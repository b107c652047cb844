package listener

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
)

// Emits declares a topic that the listener's handlers write to, and lets its
// constructor take an [Output] of T. Of several topics for one T, that writes to
// the first, and [Output.To] chooses another.
func Emits[T any](topic string, options ...OutputOption) Option {
	return topology.Option(func(d *topology.Declaration) {
		if slices.ContainsFunc(outletsOf[T](d.Emits), func(o topology.Outlet) bool { return o.Topic == topic }) {
			d.Errors = append(d.Errors, declaredTwice[T](topic))
		}
		d.Outputs, d.Emits = append(d.Outputs, topic), append(d.Emits, typed[T](outlet(topic, options)))
		d.Injected[reflect.TypeFor[Output[T]]()] = func(env *topology.Environment) (Output[T], error) {
			topics, err := openTopicSet[T](env, outletsOf[T](d.Emits))
			return Output[T]{topics: topics}, err
		}
	})
}

// Output writes records from inside a handler. They are held until the handler
// has succeeded and dropped if it fails, so a retry starts clean.
type Output[T any] struct {
	topics *topicSet[T]
	at     time.Time
}

// To returns the output for one of the topics that the listener [Emits] a T to. Call it once in
// the constructor, or for each record. An emit to any other topic dead-letters the record being handled.
func (o Output[T]) To(topic string) Output[T] { return Output[T]{o.topics.choose(topic), o.at} }

// At returns an output whose records have that timestamp, in place of the time at which they are
// written. The zero time sets none. Kafka's retention goes by the timestamp.
//
// It must lie between 1970 and 2199.
func (o Output[T]) At(timestamp time.Time) Output[T] { return Output[T]{o.topics, timestamp} }

var errNoHandler = errors.New("an Output needs the context of a running handler; elsewhere, use a listener.Producer")

// Emit adds a record. The key picks the partition as in Java clients; an empty
// key means none. The headers replace declared ones of the same name. Those that
// steered the handler's own record through a replay or a retry topic are left out, and so
// is its schema id if the bytes differ.
//
// A record that Kafka could never accept, such as one too large, is an error,
// and dead-letters the record being handled even if the error is ignored.
func (o Output[T]) Emit(ctx context.Context, key string, value T, headers ...Header) error {
	return o.emit(ctx, key, &value, headers)
}

// EmitKeyed is Emit with a key of any type that the output's [KeyFormat] can write.
func (o Output[T]) EmitKeyed(ctx context.Context, key any, value T, headers ...Header) error {
	return o.emit(ctx, key, &value, headers)
}

// Tombstone adds a record with a null value, which deletes the key from a
// compacted topic. The key is as for EmitKeyed.
func (o Output[T]) Tombstone(ctx context.Context, key any, headers ...Header) error {
	return o.emit(ctx, key, nil, headers)
}

func (o Output[T]) emit(ctx context.Context, key any, value *T, headers []Header) error {
	c := call.From(ctx)
	if c == nil {
		return errNoHandler
	} else if o.topics == nil {
		return c.Refuse(errors.New("this Output was not injected; declare it with listener.Emits"))
	} else if o.topics.unknown != nil {
		return c.Refuse(o.topics.unknown)
	}
	out, err := o.topics.to.record(ctx, o.at, key, value, headers)
	if err != nil {
		return c.Refuse(err)
	}
	return c.Emit(o.topics.to.Topic, out)
}
