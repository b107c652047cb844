package connect_test

import (
	"context"
	"fmt"

	"github.com/shopspring/decimal"

	"github.com/headwater/headwater/codec/connect"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

type Product struct {
	ID    int64           `json:"id"`
	Price decimal.Decimal `json:"price" connect:"scale=2"`
}

type Catalog struct{}

func NewCatalog() *Catalog { return &Catalog{} }

func (*Catalog) Changed(_ context.Context, c connect.Change[Product]) error {
	if c.Op == connect.Update {
		fmt.Println(c.After.ID, "went from", c.Before.Price, "to", c.After.Price)
	}
	return nil
}

func ExampleFormat() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewCatalog,
		listener.Group("catalog"),
		listener.Topics("shop.public.products"),
		listener.Format(connect.Format()),
		listener.OnEvery((*Catalog).Changed),
	))

	a.Send("shop.public.products", `{"id":7}`, []byte(`{"before":{"id":7,"price":"BOI="},"after":{"id":7,"price":"A+c="},"source":{},"op":"u"}`))
	// Output: 7 went from 12.5 to 9.99
}
