package listener

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// Lateness hands each key's records over in the order of their event times, and declares that a record reaches Kafka
// within d of its time. A record waits until no earlier one can come, which is d after its time. The clock moves a
// partition that has been read to its end, so an idle one holds nothing up. A record that comes later is dead-lettered.
//
// The listener is exactly once. Its windows close, its timers fire and its state expires as that watermark passes them,
// also for keys that have fallen silent. For old records that are written now, as by a backfill, use [OutOfOrder].
func Lateness(d time.Duration) Option {
	return timing("Lateness", plan.TimeOrder{Lateness: d, Clock: true})
}

// OutOfOrder is [Lateness] without the clock: within a partition, no record lies more than d before one that precedes it.
// Only records move the watermark, so it suits any old times, however slowly they come. But a silent partition holds it.
func OutOfOrder(d time.Duration) Option { return timing("OutOfOrder", plan.TimeOrder{Lateness: d}) }

// ArrivalOrder is for steps whose keys have clocks of their own, such as devices. They get a backlog in the order of its
// timestamps, as a live run would have. But each key keeps its own stream time, and no record is late for its place in
// that order. Give it to a step and to all the listeners that feed it, in place of [Lateness].
func ArrivalOrder() Option { return timing("ArrivalOrder", plan.TimeOrder{Clock: true, Arrival: true}) }

func timing(name string, of plan.TimeOrder) Option {
	return topology.Option(func(d *topology.Declaration) {
		if of.Lateness < 0 || of.Lateness > 10*366*24*time.Hour {
			d.Errorf("listener.%s(%v): it must be between 0 and 10 years", name, of.Lateness)
		}
		t := d.InOrder()
		t.Lateness, t.Clock, t.Arrival, d.Timings = of.Lateness, of.Clock, of.Arrival, d.Timings+1
	})
}

// KeyBy gives the records of the listener's topics a new key, by which they are ordered and have state. That makes the listener
// a step: its records pass through the topic "<group>-repartition", and come in time order, so it also needs [Lateness].
//
// T is as a handler's parameter, and need have only what the key is made of. The options can be [InTopic], [Format] and
// [KeyFormat]. A topic with no KeyBy keeps its keys. A record that is not a T, or gets an empty key, is dead-lettered.
func KeyBy[T any](key func(T) string, options ...HandlerOption) Option {
	var own topology.KeyBy
	for _, option := range options {
		option.refine(&own.Policy)
	}
	own.Compile = func(env *topology.Environment, formats plan.Formats) (func(*record.Record) (string, error), error) {
		binder, err := binderOf[T](env, formats)
		return func(r *record.Record) (string, error) {
			value, err := binder.Bind(r)
			if err != nil {
				return "", failure.OfCodec(failure.Undecodable, err)
			} else if text := key(value); text != "" {
				return text, nil
			}
			return "", Permanent(errors.New("listener.KeyBy gives the record an empty key"))
		}, err
	}
	return topology.Option(func(d *topology.Declaration) {
		if key == nil || !reflect.DeepEqual(own.Policy, topology.Policy{Topic: own.Policy.Topic, Formats: own.Policy.Formats}) {
			d.Errors = append(d.Errors, fmt.Errorf("listener.KeyBy of %v takes a function, and then only listener.InTopic, Format and KeyFormat", reflect.TypeFor[T]()))
		}
		d.InOrder().Step, d.Keys = true, append(d.Keys, own)
	})
}

// Repartition is [KeyBy] for topics that keep their keys. Use it to join topics with different partition counts or partitioners.
func Repartition() Option {
	return topology.Option(func(d *topology.Declaration) { d.InOrder().Step = true })
}

// After makes the listener a step that gets its records from the listeners of those groups, each of which [Feeds] it. They
// come in time order, once all of those listeners have got that far. The step needs no [Topics], and without any, no [Lateness].
func After(groups ...string) Option {
	return topology.Option(func(d *topology.Declaration) {
		if len(groups) == 0 {
			d.Errorf("listener.After names no group")
		}
		t := d.InOrder()
		t.Step, t.After = true, append(t.After, groups...)
	})
}

// Feeds is [Emits] to the step with that group, which is in the same app and comes [After] this listener. [Output.To] takes
// the group. The listener must be in time order itself.
//
// What a handler emits there needs a key, and has the time of the handler's record or timer, or the last instant of its
// window. A session lasts until its Gap has passed. [Output.At] can choose a later one.
func Feeds[T any](group string, options ...OutputOption) Option {
	return topology.Option(func(d *topology.Declaration) {
		Emits[T](group+plan.StepSuffix, options...).Declare(d)
		d.InOrder()
		d.Feeds = append(d.Feeds, group+plan.StepSuffix)
	})
}
