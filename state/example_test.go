package state_test

import (
	"context"
	"fmt"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

func ExampleKeep() {
	type Accounts struct{ balance state.Value[int] }

	module := listener.For(func(balance state.Value[int]) *Accounts { return &Accounts{balance} },
		listener.Group("accounts"),
		listener.Topics("payments"),
		state.Keep[int]("balance"),
		listener.On("paid", func(a *Accounts, ctx context.Context, amount int) error {
			balance, _ := a.balance.Get(ctx)
			fmt.Println("balance", balance+amount)
			return a.balance.Set(ctx, balance+amount)
		}),
	)

	// A service's main would call app.Run(module).
	example.Run(module, "accounts", "payments", []example.Record{
		{Key: "ada", Type: "paid", Value: "30"},
		{Key: "ada", Type: "paid", Value: "12"},
	})
	// Output:
	// balance 30
	// balance 42
}

func ExampleKeepMap() {
	type Carts struct{ items state.Map[string, int] }

	module := listener.For(func(items state.Map[string, int]) *Carts { return &Carts{items} },
		listener.Group("carts"),
		listener.Topics("clicks"),
		state.KeepMap[string, int]("items"),
		listener.On("added", func(c *Carts, ctx context.Context, item string) error {
			n, _ := c.items.Get(ctx, item)
			err := c.items.Put(ctx, item, n+1)
			fmt.Println(n+1, item, "among", c.items.Len(ctx), "kinds")
			return err
		}),
	)

	example.Run(module, "carts", "clicks", []example.Record{
		{Key: "ada", Type: "added", Value: "tea"},
		{Key: "ada", Type: "added", Value: "milk"},
		{Key: "ada", Type: "added", Value: "tea"},
	})
	// Output:
	// 1 tea among 1 kinds
	// 1 milk among 2 kinds
	// 2 tea among 2 kinds
}
