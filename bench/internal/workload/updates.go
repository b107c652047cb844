package workload

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
)

// updates changes the value, the window or the timer of a few keys again and again.
func updates(ctx context.Context, b *Bench) (sizes, []entry, error) {
	const keys = 2000
	records := b.size(600_000, 5000)
	topic, err := b.newTopic(ctx)
	if err != nil {
		return nil, nil, err
	}
	err = b.Broker.Fill(ctx, times(records, func(i int) *kgo.Record { return countRecord(topic, i%keys) }))
	as := func(job meter.Job) func(context.Context, *trial) (result.Figures, error) {
		return func(ctx context.Context, t *trial) (result.Figures, error) {
			w := newWindow(records, 0.3)
			p, err := t.start(w.plan(job, topic, t.threads()))
			if err != nil {
				return nil, err
			}
			figures, _, err := w.figures(ctx, p)
			if err != nil {
				return nil, err
			}
			return figures, t.awaitCommits(ctx, p, topic)
		}
	}
	return sizes{"keys": keys, "records": records}, []entry{
		{"value", rig.Headwater, as(meter.Values)},
		{"window", rig.Headwater, as(meter.Windows)},
		{"timer", rig.Headwater, as(meter.Timers)},
	}, err
}

func countRecord(topic string, key int) *kgo.Record {
	return &kgo.Record{Topic: topic, Key: fmt.Append(nil, "key-", key), Value: []byte("1")}
}
