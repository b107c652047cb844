package listener_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
)

type Order struct {
	ID    string `json:"id"`
	Total int    `json:"total"`
}

// Validate runs before the handler. An invalid order is dead-lettered.
func (o Order) Validate() error {
	if o.Total < 0 {
		return errors.New("total is negative")
	}
	return nil
}

type Billing struct{}

func NewBilling() *Billing { return &Billing{} }

func (*Billing) Placed(_ context.Context, o Order) error {
	fmt.Println("bill", o.Total, "for", o.ID)
	return nil
}

// Cancellation takes more of the record than its payload.
type Cancellation struct {
	Order    Order  `kafka:"payload"`
	Customer string `kafka:"key"`
	Offset   int64  `kafka:"offset"`
}

func (*Billing) Cancelled(_ context.Context, c Cancellation) error {
	fmt.Println("refund", c.Customer, "for", c.Order.ID, "at offset", c.Offset)
	return nil
}

func ExampleFor() {
	module := listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.On("order.placed", (*Billing).Placed),
		listener.On("order.cancelled", (*Billing).Cancelled),
	)

	// A service's main would call app.Run(module).
	example.Run(module, "billing", "orders", []example.Record{
		{Key: "ada", Type: "order.placed", Value: `{"id":"o1","total":30}`},
		{Key: "ada", Type: "order.placed", Value: `{"id":"o2","total":-5}`},
		{Key: "ada", Type: "order.cancelled", Value: `{"id":"o1"}`},
	}, "orders-dlt")
	// Output:
	// bill 30 for o1
	// refund ada for o1 at offset 2
	// orders-dlt: ada {"id":"o2","total":-5}
}

func ExampleFallback() {
	module := listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.On("order.placed", (*Billing).Placed),
		listener.Fallback(func(_ *Billing, ctx context.Context, r listener.Record) error {
			fmt.Printf("%s is something else: %s\n", listener.RecordID(ctx), r.Value)
			return nil
		}),
	)

	example.Run(module, "billing", "orders", []example.Record{{Key: "ada", Type: "order.gift-wrapped", Value: "blue"}})
	// Output: orders/0/0 is something else: blue
}

func ExampleRetry() {
	module := listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.Retry(listener.Backoff{Attempts: 2, First: 10 * time.Millisecond}),
		listener.OnEvery(func(_ *Billing, _ context.Context, o Order) error {
			fmt.Println("trying", o.ID)
			if o.Total == 0 {
				return listener.Permanent(errors.New("nothing to bill"))
			}
			return errors.New("the bank is down")
		}),
	)

	example.Run(module, "billing", "orders", []example.Record{
		{Key: "ada", Value: `{"id":"o1","total":30}`},
		{Key: "ada", Value: `{"id":"o2"}`},
	}, "orders-dlt")
	// Output:
	// trying o1
	// trying o1
	// trying o2
	// orders-dlt: ada {"id":"o1","total":30}
	// orders-dlt: ada {"id":"o2"}
}

func ExampleEmits() {
	type Invoice struct {
		Due int `json:"due"`
	}
	type Invoicer struct{ invoices listener.Output[Invoice] }

	module := listener.For(func(invoices listener.Output[Invoice]) *Invoicer { return &Invoicer{invoices} },
		listener.Group("invoicing"),
		listener.Topics("orders"),
		listener.Emits[Invoice]("invoices", listener.Type("invoice.issued")),
		listener.ExactlyOnce(),
		listener.OnEvery(func(i *Invoicer, ctx context.Context, o Order) error {
			return i.invoices.Emit(ctx, o.ID, Invoice{Due: o.Total})
		}),
	)

	example.Run(module, "invoicing", "orders", []example.Record{{Key: "ada", Value: `{"id":"o1","total":30}`}}, "invoices")
	// Output: invoices: o1 {"due":30}
}

func ExampleProduces() {
	module := fx.Options(
		listener.Produces[Order]("orders", listener.Type("order.placed")),
		app.Job(func(ctx context.Context, orders listener.Producer[Order]) error {
			return orders.Send(ctx, "ada", Order{ID: "o1", Total: 30})
		}),
	)

	example.Run(module, "", "unused", nil, "orders")
	// Output: orders: ada {"id":"o1","total":30}
}
