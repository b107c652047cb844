package workload

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
)

// keys gives each of many keys a value, a window or a timer, in memory.
func keys(ctx context.Context, b *Bench) (sizes, []entry, error) {
	c, err := fillCounters(ctx, b, b.size(1_000_000, 5000), rig.Partitions)
	return sizes{"keys": c.keys}, []entry{
		{"value", rig.Headwater, c.as(meter.Plan{Job: meter.Values})},
		{"window", rig.Headwater, c.as(meter.Plan{Job: meter.Windows})},
		{"timer", rig.Headwater, c.as(meter.Plan{Job: meter.Timers})},
	}, err
}

// partitionsOnDisk keeps a little state in each of many partitions.
func partitionsOnDisk(ctx context.Context, b *Bench) (sizes, []entry, error) {
	count := b.size(1000, 70)
	c, err := fillCounters(ctx, b, b.size(100_000, 5000), count)
	return sizes{"keys": c.keys, "partitions": count}, []entry{{"headwater", rig.Headwater, c.as(meter.Plan{Job: meter.Values, OnDisk: true})}}, err
}

// counters is a topic with one record for each key.
type counters struct {
	topic string
	keys  int
}

func fillCounters(ctx context.Context, b *Bench, keys, partitions int) (counters, error) {
	topic, err := b.newTopicOf(ctx, partitions)
	if err != nil {
		return counters{}, err
	}
	return counters{topic, keys}, b.Broker.Fill(ctx, times(keys, func(i int) *kgo.Record { return countRecord(topic, i) }))
}

// count returns the process once each of its listeners has handled all records.
func (c counters) count(ctx context.Context, t *trial, plan meter.Plan) (*rig.Process, meter.Report, error) {
	last := int64(c.keys * max(1, plan.Listeners))
	plan.Topic, plan.Marks, plan.ProfileTo = c.topic, []int64{last}, last
	p, err := t.start(plan)
	if err != nil {
		return nil, meter.Report{}, err
	}
	marks, err := p.Await(ctx, last)
	if err != nil {
		return nil, meter.Report{}, err
	}
	return p, marks[0], t.awaitCommits(ctx, p, c.topic)
}

func (c counters) as(plan meter.Plan) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		p, last, err := c.count(ctx, t, plan)
		if err != nil {
			return nil, err
		}
		used, err := p.Usage()
		if err != nil {
			return nil, err
		}
		rss, err := peakMiB(p)
		return result.Figures{result.PeakRSS: rss, result.Files: float64(used.Files), result.CPUSeconds: last.CPU.Seconds()}, err
	}
}

// idle has many stateful listeners with nothing to do.
func idle(ctx context.Context, b *Bench) (sizes, []entry, error) {
	listeners, seconds := b.size(20, 2), b.size(8, 1)
	c, err := fillCounters(ctx, b, 1000, rig.Partitions)
	return sizes{"listeners": listeners, "seconds": seconds}, []entry{{"headwater", rig.Headwater, func(ctx context.Context, t *trial) (result.Figures, error) {
		p, _, err := c.count(ctx, t, meter.Plan{Job: meter.Values, Listeners: listeners})
		if err != nil {
			return nil, err
		}
		// The first interval is for the other listeners' last commits.
		var used [2]rig.Usage
		for i, wait := range []int{seconds / 4, seconds} {
			select {
			case <-time.After(time.Duration(wait) * time.Second):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
			if used[i], err = p.Usage(); err != nil {
				return nil, err
			}
		}
		return result.Figures{
			result.CoreShare: 100 * (used[1].CPU - used[0].CPU).Seconds() / float64(seconds),
			result.Threads:   float64(used[1].Threads), result.Connections: float64(used[1].Sockets),
		}, nil
	}}}, err
}
