package avro_test

import (
	"context"
	"fmt"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

const orderSchema = `{"type": "record", "name": "Order", "fields": [
	{"name": "id", "type": "string"},
	{"name": "total", "type": "int"}
]}`

type Order struct {
	ID    string `avro:"id"`
	Total int    `avro:"total"`
}

type Billing struct{}

func NewBilling() *Billing { return &Billing{} }

func (*Billing) Placed(_ context.Context, o Order) error {
	fmt.Println("billing", o.ID, o.Total)
	return nil
}

func ExampleFormat() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.Format(avro.Format(orderSchema)),
		listener.OnEvery((*Billing).Placed),
	))

	a.Send("orders", "ada", []byte("\x04o1\x3c"))
	// Output: billing o1 30
}

func ExampleRegistered() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t,
		app.Env(map[string]string{"SCHEMA_REGISTRY_URL": "mock://"}), // A registry in memory.
		listener.For(NewBilling,
			listener.Group("billing"),
			listener.Topics("orders"),
			listener.Format(avro.Registered(orderSchema)),
			listener.OnEvery((*Billing).Placed),
		),
	)

	a.Send("orders", "ada", Order{ID: "o1", Total: 30})
	fmt.Printf("% x\n", a.Records("orders")[0].Value)
	// Output:
	// billing o1 30
	// 00 00 00 00 01 04 6f 31 3c
}

func ExampleRegistered_references() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	// The topic's schema is a union of types that have subjects of their own.
	format := avro.Registered(`["null", "Order"]`, codec.Registration{
		Context:    "shop",
		References: []codec.Reference{{Name: "Order", Subject: "order", Schema: orderSchema}},
	})
	a := listenertest.New(t,
		app.Env(map[string]string{"SCHEMA_REGISTRY_URL": "mock://"}),
		listener.For(NewBilling, listener.Group("billing"), listener.Topics("orders"), listener.Format(format), listener.OnEvery((*Billing).Placed)),
	)

	a.Send("orders", "ada", &Order{ID: "o1", Total: 30})
	// Output: billing o1 30
}
