package workload

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/bench/internal/order"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/handlers/kongo/simulator"
)

const trafficRate = 2000

// sending is a record of steady traffic.
type sending struct {
	id     string
	record *kgo.Record
	at     time.Time
}

// endless is a source of traffic for a topic.
type endless func(topic string) iter.Seq[sending]

func endlessOrders(topic string) iter.Seq[sending] {
	var source order.Source
	return times(math.MaxInt, func(int) sending {
		o := source.Next(0)
		return sending{id: o.ID, record: orderRecord(topic, o)}
	})
}

// kongoWorld is the simulator's default, with no end.
var kongoWorld = simulator.World{Warehouses: 100, Trucks: 200, Goods: 10_000, Rounds: math.MaxInt, Seed: 1}

// endlessEvents lets the locations take turns. The simulator gives each one's
// readings in a row, which would leave partitions idle long enough to hide a pause.
func endlessEvents(topic string) iter.Seq[sending] {
	type ranked struct {
		rank  int
		event kongo.Event
	}
	return func(yield func(sending) bool) {
		var chunk []ranked
		seen := map[string]int{}
		for e := range kongoWorld.Events() {
			seen[e.Key()]++
			if chunk = append(chunk, ranked{seen[e.Key()], e}); len(chunk) < trafficRate {
				continue
			}
			slices.SortStableFunc(chunk, func(a, b ranked) int { return cmp.Compare(a.rank, b.rank) })
			for _, next := range chunk {
				if !yield(sending{id: idOf(next.event), record: eventRecord(topic, next.event)}) {
					return
				}
			}
			chunk = chunk[:0]
			clear(seen)
		}
	}
}

func idOf(event kongo.Event) string {
	switch e := event.(type) {
	case kongo.Register:
		return e.ID
	case kongo.Load:
		return e.ID
	case kongo.Unload:
		return e.ID
	case kongo.Reading:
		return e.ID
	}
	return ""
}

// underTraffic plays a scene while records flow, and returns those that were sent.
// The first of them are a backlog, written before the scene.
func underTraffic(ctx context.Context, broker *rig.Broker, source iter.Seq[sending], backlog int, scene func(context.Context) error) ([]sending, error) {
	next, stop := iter.Pull(source)
	defer stop()
	var sent []sending
	send := func(int) *kgo.Record {
		s, _ := next()
		s.at = time.Now()
		sent = append(sent, s)
		return s.record
	}
	if err := broker.Fill(ctx, times(backlog, send)); err != nil {
		return nil, err
	}
	both, ctx := errgroup.WithContext(ctx)
	playing, over := context.WithCancel(ctx)
	defer over()
	both.Go(func() error {
		defer over()
		return scene(ctx)
	})
	both.Go(func() error {
		return broker.Fill(ctx, paced(trafficRate, func(yield func(*kgo.Record) bool) {
			for playing.Err() == nil && yield(send(0)) {
			}
		}))
	})
	err := both.Wait()
	return sent, err
}
