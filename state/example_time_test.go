package state_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

type Sale struct {
	At     time.Time `json:"at"`
	Amount int       `json:"amount"`
}

// EventTime makes windows go by this field, not by the record's timestamp.
func (s Sale) EventTime() time.Time { return s.At }

func at(minute, second int) time.Time { return time.Date(2026, 5, 1, 9, minute, second, 0, time.UTC) }

func ExampleKeepWindows() {
	type Takings struct{ sums state.Windows[int] }

	module := listener.For(func(sums state.Windows[int]) *Takings { return &Takings{sums} },
		listener.Group("takings"),
		listener.Topics("sales"),
		state.KeepWindows[int]("sums", state.Windowing{Size: time.Minute, Grace: 10 * time.Second}),
		listener.OnEvery(func(t *Takings, ctx context.Context, s Sale) error {
			err := t.sums.Update(ctx, func(sum int) int { return sum + s.Amount })
			if errors.Is(err, state.ErrLate) {
				// Returning the error would dead-letter the sale.
				fmt.Println("too late:", s.Amount)
				return nil
			}
			return err
		}),
		state.OnClose(func(_ *Takings, _ context.Context, w state.Window[int]) error {
			fmt.Println(w.Key, "took", w.Value, "from", w.Start.Format(time.TimeOnly))
			return nil
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	for _, sale := range []Sale{{at(0, 5), 1}, {at(1, 5), 20}, {at(0, 59), 2}, {at(1, 10), 40}, {at(0, 58), 4}} {
		a.Send("sales", "kiosk", sale)
	}
	// Output:
	// kiosk took 3 from 09:00:00
	// too late: 4
}

// A join waits for its slowest input, for up to an hour.
func ExampleWindows_CloseThrough() {
	type Totals struct {
		sums    state.Windows[int]
		reached state.Map[string, time.Time]
	}
	from := func(source string) listener.Option {
		return listener.On(source, func(t *Totals, ctx context.Context, s Sale) error {
			err := errors.Join(t.sums.Update(ctx, func(sum int) int { return sum + s.Amount }), t.reached.Put(ctx, source, s.At))
			slowest, _ := t.reached.Get(ctx, "web")
			if till, _ := t.reached.Get(ctx, "till"); till.Before(slowest) {
				slowest = till
			}
			return errors.Join(err, t.sums.CloseThrough(ctx, slowest))
		})
	}
	module := listener.For(func(sums state.Windows[int], reached state.Map[string, time.Time]) *Totals {
		return &Totals{sums, reached}
	},
		listener.Group("totals"),
		listener.Topics("sales"), from("web"), from("till"),
		state.KeepWindows[int]("sums", state.Windowing{Size: time.Minute, Grace: time.Hour}),
		state.KeepMap[string, time.Time]("reached"),
		state.OnClose(func(_ *Totals, _ context.Context, w state.Window[int]) error {
			fmt.Println(w.Value, "from", w.Start.Format(time.TimeOnly))
			return nil
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	a.Send("sales", "shop", Sale{at(0, 5), 1}, listener.Type("web"))
	a.Send("sales", "shop", Sale{at(30, 0), 9}, listener.Type("web"))
	a.Send("sales", "shop", Sale{at(0, 9), 2}, listener.Type("till"))
	a.Send("sales", "shop", Sale{at(1, 0), 9}, listener.Type("till"))
	// Output: 3 from 09:00:00
}

func ExampleKeepTimers() {
	type Orders struct{ unpaid state.Timers[int] }

	module := listener.For(func(unpaid state.Timers[int]) *Orders { return &Orders{unpaid} },
		listener.Group("orders"),
		listener.Topics("orders"),
		state.KeepTimers[int]("unpaid", state.WallClock),
		listener.On("placed", func(o *Orders, ctx context.Context, total int) error {
			return o.unpaid.Set(ctx, "reminder", listener.Now(ctx).Add(24*time.Hour), total)
		}),
		listener.On("paid", func(o *Orders, ctx context.Context, _ int) error { return o.unpaid.Cancel(ctx, "reminder") }),
		state.OnTimer(func(_ *Orders, _ context.Context, t state.Timer[int]) error {
			fmt.Println(t.Key, "still owes", t.Value)
			return nil
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	a.Send("orders", "order-1", 30, listener.Type("placed"))
	a.Send("orders", "order-2", 12, listener.Type("placed"))
	a.Send("orders", "order-1", 30, listener.Type("paid"))
	a.Advance(24 * time.Hour)
	// Output: order-2 still owes 12
}

// Stream time stands still for a key that has fallen silent. A timer on the wall clock can
// close its last windows, and then remove all that is left of it.
func ExampleForgetTime() {
	type Takings struct {
		sums   state.Windows[int]
		silent state.Timers[struct{}]
	}
	module := listener.For(func(sums state.Windows[int], silent state.Timers[struct{}]) *Takings { return &Takings{sums, silent} },
		listener.Group("takings"),
		listener.Topics("sales"),
		state.KeepWindows[int]("sums", state.Windowing{Size: time.Minute}),
		state.KeepTimers[struct{}]("silent", state.WallClock),
		listener.OnEvery(func(t *Takings, ctx context.Context, s Sale) error {
			return errors.Join(
				t.sums.Update(ctx, func(sum int) int { return sum + s.Amount }),
				t.silent.Set(ctx, "", listener.Now(ctx).Add(24*time.Hour), struct{}{}),
			)
		}),
		state.OnTimer(func(t *Takings, ctx context.Context, _ state.Timer[struct{}]) error {
			return errors.Join(t.sums.CloseThrough(ctx, state.StreamTime(ctx).Add(time.Minute)), state.ForgetTime(ctx))
		}),
		state.OnClose(func(_ *Takings, _ context.Context, w state.Window[int]) error {
			fmt.Println(w.Key, "took", w.Value)
			return nil
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	a.Send("sales", "kiosk", Sale{at(0, 5), 7})
	a.Advance(24 * time.Hour)
	// Output: kiosk took 7
}
