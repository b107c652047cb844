package api_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

func TestNoRecordOfAJoinIsLateBehindAnOpenTransaction(t *testing.T) {
	t.Parallel()
	const each = 200
	k, began := harness.NewKafka(t), time.Now().Add(-time.Hour)
	k.CreateTopic("left", 1)
	k.CreateTopic("right", 1)
	seconds := func(from, to int) (records []*kgo.Record) {
		for n := from; n < to; n++ {
			records = append(records, &kgo.Record{Key: []byte("k"), Value: fmt.Append(nil, n), Timestamp: began.Add(time.Duration(n) * time.Second)})
		}
		return records
	}
	type counter struct{ windows state.Windows[int] }
	var handled atomic.Int64
	var metrics atomic.Pointer[prometheus.Gatherer]
	stop := start(t, k, fx.Invoke(func(g prometheus.Gatherer) { metrics.Store(&g) }), listener.For(func(w state.Windows[int]) *counter { return &counter{w} },
		listener.Group("g"), listener.Topics("left", "right"), state.KeepWindows[int]("w", state.Windowing{Size: 10 * time.Second}),
		listener.OnEvery(func(c *counter, ctx context.Context, _ string) error {
			defer handled.Add(1)
			return c.windows.Update(ctx, func(n int) int { return n + 1 })
		})))
	k.Produce("left", seconds(0, 1)...)
	k.WaitCaughtUp("g", "left", "right")
	open := k.Begin().Produce("right", seconds(0, each)...)
	k.Produce("left", seconds(1, each)...)
	harness.Eventually(t, "the other topic's records to be fetched", func() bool {
		families, _ := (*metrics.Load()).Gather()
		for _, family := range families {
			if family.GetName() == "headwater_in_flight_records" && family.GetMetric()[0].GetGauge().GetValue() > 0 {
				return true
			}
		}
		return handled.Load() > 1
	})
	open.Commit()
	k.WaitCaughtUp("g", "left", "right")
	if stop(); handled.Load() != 2*each || len(k.Read("right-dlt"))+len(k.Read("left-dlt")) > 0 {
		t.Errorf("%d records were handled, and %d are dead letters", handled.Load(), len(k.Read("right-dlt"))+len(k.Read("left-dlt")))
	}
}
