package api_test

import (
	"context"
	"strconv"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

// gate is a service whose handlers wait until it is open.
type gate struct {
	open         chan struct{}
	mu           sync.Mutex
	inside, most int
}

func (g *gate) self() *gate { return g }

func (g *gate) count(change int) (most int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside += change
	g.most = max(g.most, g.inside)
	return g.most
}

func (g *gate) pass(ctx context.Context, _ string) error {
	g.count(1)
	defer g.count(-1)
	select {
	case <-g.open:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestAListenersWorkersTakeThePlaceOfTheSetting(t *testing.T) {
	t.Parallel()
	const workers = 3
	for _, setting := range []string{"1", "64"} {
		t.Run("WORKERS="+setting, func(t *testing.T) {
			t.Parallel()
			k, g := harness.NewKafka(t), &gate{open: make(chan struct{})}
			k.CreateTopic("in", 1)
			records := make([]*kgo.Record, 50)
			for i := range records {
				records[i] = harness.Record(strconv.Itoa(i), "text")
			}
			k.Produce("in", records...)
			start(t, k, app.Env(map[string]string{"WORKERS": setting}),
				listener.For(g.self, listener.Group("g"), listener.Topics("in"), listener.Workers(workers), listener.OnEvery((*gate).pass)))
			harness.Eventually(t, "every worker to be busy", func() bool { return g.count(0) >= workers })
			close(g.open)
			k.WaitCaughtUp("g", "in")
			if most := g.count(0); most != workers {
				t.Errorf("%d handlers ran at once, want %d", most, workers)
			}
		})
	}
}
