package state_test

import (
	"context"
	"fmt"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

// Debts keeps what each customer owes.
type Debts struct{ owed state.Value[int] }

func (d *Debts) Invoiced(ctx context.Context, amount int) error {
	owed, _ := d.owed.Get(ctx)
	return d.owed.Set(ctx, owed+amount)
}

func (d *Debts) Paid(ctx context.Context, amount int) error { return d.Invoiced(ctx, -amount) }

// Two topics share each key's state, and code outside the handlers reads it.
func ExampleValue_Query() {
	var debts Debts
	t := new(example.T)
	defer t.Close()
	app := listenertest.New(t, listener.For(
		func(owed state.Value[int]) *Debts {
			debts.owed = owed
			return &debts
		},
		listener.Group("debts"),
		listener.Topics("invoices", "payments"),
		state.Keep[int]("owed"),
		listener.OnEvery((*Debts).Invoiced, listener.InTopic("invoices")),
		listener.OnEvery((*Debts).Paid, listener.InTopic("payments")),
	))
	app.Send("invoices", "ada", 100)
	app.Send("payments", "ada", 30)
	fmt.Println(debts.owed.Query(context.Background(), "ada"))
	// Output: 70 true <nil>
}

func ExampleReadTable() {
	type Customer struct{ Name string }
	var customers state.Table[string, Customer]
	t := new(example.T)
	defer t.Close()
	app := listenertest.New(t, state.ReadTable[string, Customer]("customers"), fx.Populate(&customers))

	app.Send("customers", "c-1", Customer{"North Depot"})
	fmt.Println(customers.Get(context.Background(), "c-1"))
	app.Send("customers", "c-1", nil)
	fmt.Println(customers.Get(context.Background(), "c-1"))
	// Output:
	// {North Depot} true <nil>
	// {} false <nil>
}

// Basket stores each key's last record.
type Basket[T any] struct{ last state.Value[T] }

func (b Basket[T]) Changed(ctx context.Context, next T) error { return b.last.Set(ctx, next) }

func baskets[T any](options ...listener.Option) fx.Option {
	return listener.For(func(last state.Value[T]) Basket[T] { return Basket[T]{last} }, append(options,
		listener.Group("baskets"), listener.Topics("baskets"), state.Keep[T]("basket"), listener.OnEvery(Basket[T].Changed))...)
}

func ExampleUpgrade() {
	type (
		InEuros struct{ Total int }
		InCents struct{ Cents int }
	)
	t := new(example.T)
	defer t.Close()
	app := listenertest.New(t, baskets[InEuros]())
	app.Send("baskets", "ada", InEuros{30})
	app.Stop()

	app.Start(baskets[InCents](
		state.Upgrade("basket", func(old InEuros) InCents { return InCents{100 * old.Total} }),
	))
	fmt.Println(listenertest.Value[InCents](app, "basket", "ada"))
	// Output: {3000} true
}
