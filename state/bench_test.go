package state_test

import (
	"context"
	"testing"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

// BenchmarkUpdate compares a record's cost with a value and with a window of 60 records,
// without Kafka.
func BenchmarkUpdate(b *testing.B) {
	run := func(name string, module fx.Option) {
		b.Run(name, func(b *testing.B) {
			a, sale := listenertest.New(b, module), Sale{At: time.Unix(0, 0), Amount: 1}
			for b.Loop() {
				sale.At = sale.At.Add(time.Second)
				a.Send("sales", "kiosk", sale)
			}
		})
	}
	run("value", listener.For(func(sum state.Value[int]) *state.Value[int] { return &sum },
		listener.Group("g"), listener.Topics("sales"), state.Keep[int]("sum"),
		listener.OnEvery(func(sum *state.Value[int], ctx context.Context, s Sale) error {
			old, _ := sum.Get(ctx)
			return sum.Set(ctx, old+s.Amount)
		})))
	run("window", listener.For(func(sums state.Windows[int]) *state.Windows[int] { return &sums },
		listener.Group("g"), listener.Topics("sales"), state.KeepWindows[int]("sums", state.Windowing{Size: time.Minute}),
		listener.OnEvery(func(sums *state.Windows[int], ctx context.Context, s Sale) error {
			return sums.Update(ctx, func(old int) int { return old + s.Amount })
		})))
}
