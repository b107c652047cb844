package workload

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/handlers/kongo/reference"
	"github.com/headwater/headwater/listener"
)

func eventRecord(topic string, e kongo.Event) *kgo.Record {
	return jsonRecord(topic, e.Key(), e.Type(), e)
}

func apply(pass *reference.Pass, r *kgo.Record) {
	pass.Apply(eventType(r), r.Key, r.Value)
}

// applied encodes events, and shows each to the reference on its way.
func applied(pass *reference.Pass, topic string, events iter.Seq[kongo.Event]) iter.Seq[*kgo.Record] {
	return func(yield func(*kgo.Record) bool) {
		for e := range events {
			r := eventRecord(topic, e)
			if apply(pass, r); !yield(r) {
				return
			}
		}
	}
}

func (t *trial) createViolations(ctx context.Context) error {
	names := meter.Plan{Group: t.group}
	return t.Broker.Create(ctx, rig.Partitions, names.Violations(), names.Rehearsed())
}

// checkViolations compares what is committed, once the whole input is, with the reference's.
func (t *trial) checkViolations(ctx context.Context, p *rig.Process, topic string, expected []reference.Violation) error {
	if err := t.awaitCommits(ctx, p, topic); err != nil {
		return err
	}
	var reported []reference.Violation
	var undecodable error
	err := t.Broker.Read(ctx, meter.Plan{Group: t.group}.Violations(), func(r *kgo.Record) {
		v, err := reference.ParseViolation(eventType(r), r.Key, r.Value)
		reported, undecodable = append(reported, v), cmp.Or(undecodable, err)
	})
	if err = cmp.Or(err, undecodable); err != nil {
		return err
	}
	if difference := reference.Compare(expected, reported); !difference.Exact() {
		return fmt.Errorf("%w: violations %s", ErrWrongWork, difference)
	}
	return nil
}

func eventType(r *kgo.Record) string {
	for _, header := range r.Headers {
		if header.Key == listener.DefaultTypeHeader {
			return string(header.Value)
		}
	}
	return ""
}
