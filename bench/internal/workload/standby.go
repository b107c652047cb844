package workload

import (
	"context"
	"time"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/bench/internal/stock"
)

// standby has two replicas build the state, each with a copy of the other's. One then goes, and the pause lasts
// until the other has handled a record of every partition.
func standby(_ context.Context, b *Bench) (sizes, []entry, error) {
	items, session := b.size(1000, 10), b.size(6, 2)
	var entries []entry
	for _, c := range []rig.Contender{rig.Headwater, rig.Streams} {
		entries = append(entries, entry{string(c) + " stopped", c, takeover{items, session, false}.run})
		// A crash costs a session, which the smallest sizes can do without for the peer.
		if c == rig.Headwater || b.Scale > 0 {
			entries = append(entries, entry{string(c) + " killed", c, takeover{items, session, true}.run})
		}
	}
	return sizes{"entries": shops * items, "session s": session, "Streams threads": b.StreamsThreads}, entries, nil
}

type takeover struct {
	items, session int
	kill           bool
}

func (c takeover) run(ctx context.Context, t *trial) (_ result.Figures, err error) {
	s := &stored{items: c.items}
	if s.topic, err = t.newTopic(ctx); err != nil {
		return nil, err
	}
	const pinged, audited = rig.Partitions, rig.Partitions + shops
	var replicas [2]*rig.Process
	for i := range replicas {
		plan := meter.Plan{Job: meter.Stock, Topic: s.topic, Threads: t.threads(), Marks: []int64{pinged, audited}}
		if replicas[i], err = t.start(plan, "STATE_STANDBY=true", "KAFKA_SESSION_TIMEOUT="+(time.Duration(c.session)*time.Second).String()); err != nil {
			return nil, err
		}
	}
	heir, goes := replicas[0], replicas[1]
	if err := t.awaitMembers(ctx, heir, s.topic, 2*max(1, t.threads())); err != nil {
		return nil, err
	} else if err := t.Broker.Fill(ctx, s.toAll(stock.TypeFill)); err != nil {
		return nil, err
	} else if err := t.awaitCommits(ctx, heir, s.topic); err != nil {
		return nil, err
	} else if err := rig.Sleep(ctx, time.Duration(t.size(5, 1))*settling); err != nil {
		return nil, err
	}
	left := time.Now()
	if c.kill {
		goes.Kill()
	} else if err := goes.Stop(ctx); err != nil {
		return nil, err
	}
	if err := t.Broker.Fill(ctx, s.pings()); err != nil {
		return nil, err
	}
	marks, err := heir.Await(ctx, pinged)
	if err != nil {
		return nil, err
	}
	figures := result.Figures{result.Seconds: time.Duration(marks[0].At - left.UnixNano()).Seconds()}
	if figures[result.PeakRSS], err = peakMiB(heir); err != nil {
		return nil, err
	} else if err := t.Broker.Fill(ctx, s.toAll(stock.TypeAudit)); err != nil {
		return nil, err
	} else if marks, err = heir.Await(ctx, audited); err != nil {
		return nil, err
	}
	return figures, checkDigest(marks[0], s.digest())
}
