package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
)

const latencyRate = 5000

// latency times orders from the producer's call to the handler. A backlog warms
// the contender up, and untimed records at the same rate let it settle.
func latency(_ context.Context, b *Bench) (sizes, []entry, error) {
	s := steady{backlog: b.size(300_000, 1000), untimed: b.size(4*latencyRate, 500), timed: b.size(3*latencyRate, 1000)}
	return sizes{"records/s": latencyRate, "warm-up records": s.backlog + s.untimed, "timed records": s.timed, "Spring threads": b.SpringThreads}, []entry{
		{"headwater", rig.Headwater, s.run},
		{"spring", rig.Spring, s.run},
	}, nil
}

type steady struct{ backlog, untimed, timed int }

func (s steady) run(ctx context.Context, t *trial) (result.Figures, error) {
	topic, err := t.newTopic(ctx)
	if err != nil {
		return nil, err
	}
	warm, settled, last := int64(s.backlog), int64(s.backlog+s.untimed), int64(s.backlog+s.untimed+s.timed)
	p, err := t.start(meter.Plan{Job: meter.Orders, Topic: topic, Threads: t.threads(), Marks: []int64{warm, settled, last}, ProfileFrom: warm, ProfileTo: last})
	if err != nil {
		return nil, err
	}
	var source order.Source
	if err := t.Broker.Fill(ctx, orders(topic, &source, s.backlog)); err != nil {
		return nil, err
	}
	if _, err := p.Await(ctx, warm); err != nil {
		return nil, err
	}
	err = t.Broker.Fill(ctx, paced(latencyRate, times(s.untimed+s.timed, func(i int) *kgo.Record {
		if i < s.untimed {
			return orderRecord(topic, source.Next(0))
		}
		return orderRecord(topic, source.Next(time.Now().UnixNano()))
	})))
	if err != nil {
		return nil, err
	}
	marks, err := p.Await(ctx, last, settled)
	if err != nil {
		return nil, err
	}
	delays := slices.Sorted(slices.Values(marks[0].Delays))
	if len(delays) != s.timed {
		return nil, fmt.Errorf("%w: it timed %d records of %d", ErrWrongWork, len(delays), s.timed)
	}
	millis := func(percentile int) float64 { return delays[len(delays)*percentile/100].Seconds() * 1000 }
	cpu := marks[0].CPU - marks[0].JIT - (marks[1].CPU - marks[1].JIT)
	return result.Figures{
		result.P50: millis(50), result.P99: millis(99), result.SteadyCost: 1e6 * cpu.Seconds() / float64(s.timed),
	}, checkDigest(marks[0], source.Digest.Sum())
}
