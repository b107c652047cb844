package listener_test

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

type Auditor string

// NewAudit is an fx constructor.
func NewAudit(auditor Auditor) listener.Middleware {
	return func(ctx context.Context, r listener.Record, next func(context.Context) error) error {
		err := next(ctx)
		fmt.Printf("%s saw offset %d: %v\n", auditor, r.Offset, err)
		return err
	}
}

func ExampleUse() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, fx.Supply(Auditor("the audit")), listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.Use(NewAudit),
		listener.OnEvery((*Billing).Placed),
	))

	a.Send("orders", "ada", Order{ID: "o1", Total: 30})
	// Output:
	// bill 30 for o1
	// the audit saw offset 0: <nil>
}

func ExampleUseEverywhere() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, fx.Supply(Auditor("the audit")), listener.UseEverywhere(NewAudit),
		listener.For(NewBilling, listener.Group("billing"), listener.Topics("orders"), listener.OnEvery((*Billing).Placed)))

	a.Send("orders", "ada", Order{Total: -1})
	// Output: the audit saw offset 0: invalid listener_test.Order: total is negative
}

func ExampleFilter() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.Filter(func(r listener.Record) bool { return r.Header("dry-run") == nil }),
		listener.OnEvery((*Billing).Placed),
	))

	a.Send("orders", "ada", Order{ID: "o1"}, listener.Header{Name: "dry-run", Value: []byte("yes")})
	a.Send("orders", "ada", Order{ID: "o2"})
	// Output: bill 0 for o2
}

func ExampleRateLimit() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	var start time.Time
	a := listenertest.New(t, listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.RateLimit(2),
		listener.OnEvery(func(_ *Billing, ctx context.Context, _ Order) error {
			fmt.Println("after", listener.Now(ctx).Sub(start))
			return nil
		}),
	))

	start = a.Now()
	for _, key := range []string{"ada", "bob", "cy"} {
		a.Send("orders", key, Order{})
	}
	a.Advance(time.Minute)
	// Output:
	// after 0s
	// after 500ms
	// after 1s
}

func ExampleOnAssigned() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	say := func(event string) func(*Billing, context.Context, []listener.Partition) error {
		return func(_ *Billing, _ context.Context, partitions []listener.Partition) error {
			fmt.Println(event, partitions)
			return nil
		}
	}
	a := listenertest.New(t, app.Env(map[string]string{"KAFKA_PARTITIONS": "1"}), listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.OnEvery((*Billing).Placed),
		listener.OnAssigned(say("assigned")),
		listener.OnRevoked(say("revoked")),
		listener.OnIdle(time.Minute, func(*Billing, context.Context) error {
			fmt.Println("idle")
			return nil
		}),
	))

	a.Advance(time.Minute)
	// Output:
	// assigned [orders/0]
	// idle
	// revoked [orders/0]
}
