package state_test

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

func ExampleKeepSessions() {
	type Visits struct{ sessions state.Sessions[int] }

	module := listener.For(func(s state.Sessions[int]) *Visits { return &Visits{s} },
		listener.Group("visits"),
		listener.Topics("sales"),
		state.KeepSessions("visits", state.Sessioning[int]{Gap: time.Minute, Grace: time.Minute, Merge: func(a, b int) int { return a + b }}),
		listener.OnEvery(func(v *Visits, ctx context.Context, s Sale) error {
			return v.sessions.Update(ctx, func(sum int) int { return sum + s.Amount })
		}),
		state.OnClose(func(_ *Visits, _ context.Context, w state.Window[int]) error {
			fmt.Println(w.Key, "spent", w.Value, "in", w.End.Sub(w.Start))
			return nil
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	// The third bridges the first two.
	for _, sale := range []Sale{{at(0, 0), 1}, {at(1, 30), 2}, {at(0, 45), 4}, {at(9, 0), 8}} {
		a.Send("sales", "ada", sale)
	}
	// Output: ada spent 7 in 1m30s
}

func ExampleKeepSliding() {
	type Guard struct{ recent state.Sliding[int] }

	module := listener.For(func(recent state.Sliding[int]) *Guard { return &Guard{recent} },
		listener.Group("guard"),
		listener.Topics("sales"),
		state.KeepSliding[int]("recent", state.Slide{Size: time.Minute}),
		listener.OnEvery(func(g *Guard, ctx context.Context, s Sale) error {
			err := g.recent.Add(ctx, s.Amount)
			fmt.Println(g.recent.Len(ctx), "in the last minute")
			return err
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	for _, sale := range []Sale{{at(0, 0), 1}, {at(0, 40), 2}, {at(1, 0), 4}} {
		a.Send("sales", "ada", sale)
	}
	// Output:
	// 1 in the last minute
	// 2 in the last minute
	// 2 in the last minute
}

func ExampleExpire() {
	type Carts struct{ total state.Value[int] }

	module := listener.For(func(total state.Value[int]) *Carts { return &Carts{total} },
		listener.Group("carts"),
		listener.Topics("sales"),
		state.Keep[int]("total"),
		state.Expire("total", 5*time.Minute),
		listener.OnEvery(func(c *Carts, ctx context.Context, s Sale) error {
			total, _ := c.total.Get(ctx)
			fmt.Println(total + s.Amount)
			return c.total.Set(ctx, total+s.Amount)
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	for _, sale := range []Sale{{at(0, 0), 1}, {at(4, 0), 2}, {at(9, 0), 4}} {
		a.Send("sales", "ada", sale)
	}
	// Output:
	// 1
	// 3
	// 4
}

func ExampleDropRepeats() {
	type Mail struct{ ID string }
	type Mailer struct{}

	module := listener.For(func() *Mailer { return &Mailer{} },
		listener.Group("mailer"),
		listener.Topics("mails"),
		state.DropRepeats("sent", 24*time.Hour, func(m Mail) string { return m.ID }),
		listener.OnEvery(func(_ *Mailer, _ context.Context, m Mail) error {
			fmt.Println("sending", m.ID)
			return nil
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	for _, id := range []string{"m-1", "m-2", "m-1"} {
		a.Send("mails", "ada", Mail{id})
	}
	// Output:
	// sending m-1
	// sending m-2
}

func ExampleTable_At() {
	var prices state.Table[string, int]

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, state.ReadTable[string, int]("prices", state.History(24*time.Hour), listener.Lateness(time.Second)), fx.Populate(&prices))
	sold := a.Now()
	a.Send("prices", "tea", 3)
	a.Advance(time.Hour)
	a.Send("prices", "tea", 4)

	fmt.Println(prices.At(context.Background(), "tea", sold))
	// Output: 3 true <nil>
}

func ExampleValue_Top() {
	type Shops struct{ total state.Value[int] }
	shops := &Shops{}

	module := listener.For(func(total state.Value[int]) *Shops { shops.total = total; return shops },
		listener.Group("shops"),
		listener.Topics("totals"),
		state.Keep[int]("total"),
		state.Rank("total", cmp.Compare[int]),
		listener.OnEvery(func(s *Shops, ctx context.Context, n int) error { return s.total.Set(ctx, n) }),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	for shop, total := range map[string]int{"kiosk": 5, "market": 9, "stall": 7} {
		a.Send("totals", shop, total)
	}
	fmt.Println(shops.total.Top(context.Background(), 2))
	for next := (&state.Range{Limit: 2}); next != nil; {
		page, err := shops.total.Scan(context.Background(), *next)
		fmt.Println(page.Entries, err)
		next = page.Next
	}
	// Output:
	// [{market 9} {stall 7}] <nil>
	// [{kiosk 5} {market 9}] <nil>
	// [{stall 7}] <nil>
}
