package state_test

import (
	"context"
	"fmt"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

func ExampleRemoved() {
	// An earlier release also stored a coupon.
	type Basket struct {
		Cents int `json:"cents"`
	}
	type Baskets struct{ basket state.Value[Basket] }

	module := listener.For(func(basket state.Value[Basket]) *Baskets { return &Baskets{basket} },
		listener.Group("baskets"),
		listener.Topics("items"),
		state.Keep[Basket]("basket"),
		state.Removed("basket", "coupon"),
		listener.On("added", func(b *Baskets, ctx context.Context, cents int) error {
			basket, _ := b.basket.Get(ctx)
			basket.Cents += cents
			fmt.Println(basket.Cents, "cents")
			return b.basket.Set(ctx, basket)
		}),
	)

	example.Run(module, "baskets", "items", []example.Record{{Key: "ada", Type: "added", Value: "30"}})
	// Output: 30 cents
}
