package api_test

import (
	"context"
	"testing"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

func storing[T any](value T) fx.Option {
	type keeper struct{ state.Map[int, []T] }
	return listener.For(func(m state.Map[int, []T]) keeper { return keeper{m} }, listener.Group("g"), listener.Topics("in"), state.KeepMap[int, []T]("counts"),
		listener.OnEvery(func(k keeper, ctx context.Context, _ string) error { return k.Put(ctx, 1, []T{value}) }))
}

func TestAReleaseWithARenamedFieldStopsAsItRestoresStateInMemory(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("in", 1)
	k.Produce("in", harness.Record("ada", "x"))
	stop := start(t, k, storing(struct{ Count int }{7}))
	k.WaitCaughtUp("g", "in")
	stop()
	wantRefusal(t, k, storing(struct{ Total int }{}), `state counts of key "ada"`, `it has ["Count"] and lacks ["Total"]`, "state.Upgrade")
}
