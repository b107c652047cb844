package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// countersModule keeps one number for each key, in each of the plan's listeners.
func countersModule(options []listener.Option, plan meter.Plan) fx.Option {
	switch plan.Job {
	case meter.Values:
		options = append(options, state.Keep[int]("count"), listener.OnEvery((*counters).inValue))
	case meter.Windows:
		options = append(options, state.KeepWindows[int]("counts", state.Windowing{Size: time.Hour}), listener.OnEvery((*counters).inWindow))
	default:
		options = append(options, state.KeepTimers[int]("reminders", state.WallClock), listener.OnEvery((*counters).inTimer), state.OnTimer((*counters).fired))
	}
	var all []fx.Option
	for i := range max(1, plan.Listeners) {
		group := listener.Group(plan.Group)
		if i > 0 {
			group = listener.Group(fmt.Sprint(plan.Group, "-", i))
		}
		all = append(all, listener.For(func(d dependencies) *counters { return &counters{d.Meter, d.Value, d.Windows, d.Timers} }, append(slices.Clone(options), group)...))
	}
	return fx.Options(all...)
}

type counters struct {
	meter   *meter.Meter
	value   state.Value[int]
	windows state.Windows[int]
	timers  state.Timers[int]
}

type dependencies struct {
	fx.In

	Meter   *meter.Meter
	Value   state.Value[int]   `optional:"true"`
	Windows state.Windows[int] `optional:"true"`
	Timers  state.Timers[int]  `optional:"true"`
}

func (c *counters) inValue(ctx context.Context, n int) error {
	defer c.meter.Handled("")
	old, _ := c.value.Get(ctx)
	return c.value.Set(ctx, old+n)
}

func (c *counters) inWindow(ctx context.Context, n int) error {
	defer c.meter.Handled("")
	return c.windows.Update(ctx, func(old int) int { return old + n })
}

func (c *counters) inTimer(ctx context.Context, n int) error {
	defer c.meter.Handled("")
	return c.timers.Set(ctx, "remind", listener.Now(ctx).Add(time.Hour), n)
}

func (*counters) fired(context.Context, state.Timer[int]) error {
	return errors.New("no run lasts an hour")
}
