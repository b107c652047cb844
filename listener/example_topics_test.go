package listener_test

import (
	"context"
	"fmt"
	"time"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func ExampleTopics() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, app.Env(map[string]string{"ORDER_TOPICS": "web,phone"}), listener.For(NewBilling,
		listener.Topics("${ORDER_TOPICS}"),
		listener.Group("${BILLING_GROUP:billing}"),
		listener.OnEvery((*Billing).Placed),
	))

	a.Send("phone", "ada", Order{ID: "o1", Total: 30})
	// Output: bill 30 for o1
}

func ExampleTopicPattern() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling, listener.Group("billing"), listener.TopicPattern(`orders\..*`), listener.OnEvery((*Billing).Placed)))

	a.Send("orders.web", "ada", Order{ID: "o1", Total: 30})
	// Output: bill 30 for o1
}

func ExampleFromTime() {
	module := listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.FromTime(time.Now().Add(-time.Hour)),
		listener.OnEvery((*Billing).Placed),
	)

	example.Run(module, "billing", "orders", []example.Record{
		{Age: 2 * time.Hour, Value: `{"id":"old"}`},
		{Age: time.Minute, Value: `{"id":"recent"}`},
	})
	// Output: bill 0 for recent
}

// Each replica hears of every price change from its start on.
func ExampleBroadcast() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling,
		listener.Topics("prices"),
		listener.Broadcast(),
		listener.FromLatest(),
		listener.OnEvery(func(_ *Billing, _ context.Context, r listener.Record) error {
			fmt.Printf("forget the price of %s\n", r.Key)
			return nil
		}),
	))

	a.Send("prices", "tea", "3.20")
	// Output: forget the price of tea
}

// A Java producer's Long keys, and its class names as types.
func ExampleKeyFormat() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	type placed struct {
		Customer int64 `kafka:"key"`
		Order    Order `kafka:"payload"`
	}
	a := listenertest.New(t, listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.TypeHeader(listener.SpringTypeHeader),
		listener.KeyFormat(codec.BigEndian),
		listener.On("com.example.OrderPlaced", func(_ *Billing, _ context.Context, p placed) error {
			fmt.Println("customer", p.Customer, "placed", p.Order.ID)
			return nil
		}),
	))

	a.Send("orders", []byte{0, 0, 0, 0, 0, 0, 1, 0}, `{"id":"o1"}`, listener.SpringType("com.example.OrderPlaced"))
	// Output: customer 256 placed o1
}

func ExampleTypeHeader() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.TypeHeader(listener.CloudEventsTypeHeader),
		listener.On("com.example.order.placed", (*Billing).Placed),
	))

	a.Send("orders", "ada", Order{ID: "o1", Total: 30}, listener.Header{Name: "ce_type", Value: []byte("com.example.order.placed")})
	// Output: bill 30 for o1
}

func ExamplePartitions() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, app.Env(map[string]string{"KAFKA_PARTITIONS": "1"}), listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.Partitions("${PARTITIONS:0}"),
		listener.OnEvery((*Billing).Placed),
	))

	a.Send("orders", "ada", Order{ID: "o1", Total: 30})
	// Output: bill 30 for o1
}

func ExampleAckLater() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	acks := make(chan func(error), 2)
	a := listenertest.New(t, listener.For(NewBilling, listener.Group("billing"), listener.Topics("orders"),
		listener.OnEvery(func(b *Billing, ctx context.Context, o Order) error {
			acks <- listener.AckLater(ctx)
			return b.Placed(ctx, o)
		})))

	a.Send("orders", "ada", Order{ID: "o1", Total: 30})
	a.Send("orders", "ada", Order{ID: "o2", Total: 5})
	fmt.Println("acknowledging")
	(<-acks)(nil)
	(<-acks)(nil)
	a.Advance(0)
	// Output:
	// bill 30 for o1
	// acknowledging
	// bill 5 for o2
}

func ExampleShareGroup() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling, listener.ShareGroup("billing"), listener.Topics("orders"), listener.OnEvery((*Billing).Placed)))

	a.Send("orders", "ada", Order{ID: "o1", Total: 30})
	// Output: bill 30 for o1
}
