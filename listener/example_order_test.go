package listener_test

import (
	"context"
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

func ExampleKeyBy() {
	type Sale struct {
		Shop   string
		Amount int
	}
	type Shops struct{ total state.Value[int] }

	module := listener.For(func(total state.Value[int]) *Shops { return &Shops{total} },
		listener.Group("shops"),
		listener.Topics("sales"),
		listener.KeyBy(func(s Sale) string { return s.Shop }),
		listener.Lateness(time.Second),
		state.Keep[int]("total"),
		listener.OnEvery(func(shops *Shops, ctx context.Context, s Sale) error {
			total, _ := shops.total.Get(ctx)
			fmt.Println(s.Shop, "has taken", total+s.Amount)
			return shops.total.Set(ctx, total+s.Amount)
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, module)
	a.Send("sales", "sale-1", Sale{"kiosk", 3})
	a.Advance(time.Minute)
	a.Send("sales", "sale-2", Sale{"kiosk", 4})
	// A record waits until no earlier one can come.
	a.Advance(2 * time.Second)
	// Output:
	// kiosk has taken 3
	// kiosk has taken 7
}

func ExampleFeeds() {
	type Splitter struct{ items listener.Output[string] }
	type Stock struct{}

	split := listener.For(func(items listener.Output[string]) *Splitter { return &Splitter{items} },
		listener.Group("splitter"),
		listener.Topics("orders"),
		listener.Lateness(time.Second),
		listener.Feeds[string]("stock"),
		listener.OnEvery(func(s *Splitter, ctx context.Context, order struct{ Customer, Item string }) error {
			return s.items.Emit(ctx, order.Item, order.Customer)
		}),
	)
	stock := listener.For(func() *Stock { return &Stock{} },
		listener.Group("stock"),
		listener.After("splitter"),
		listener.OnEvery(func(_ *Stock, _ context.Context, r listener.Record) error {
			fmt.Printf("%s for %s\n", r.Key, r.Value)
			return nil
		}),
	)

	t := &example.T{}
	defer t.Close()
	a := listenertest.New(t, split, stock)
	a.Send("orders", "o-1", map[string]string{"Customer": "ada", "Item": "tea"})
	a.Advance(2 * time.Second)
	// Output: tea for ada
}
