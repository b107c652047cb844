package jsonschema_test

import (
	"context"
	"fmt"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec/jsonschema"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

const orderSchema = `{"title": "Order", "type": "object", "properties": {"id": {"type": "string"}}}`

type Order struct {
	ID string `json:"id"`
}

type Billing struct{}

func NewBilling() *Billing { return &Billing{} }

func (*Billing) Placed(_ context.Context, o Order) error {
	fmt.Println("billing", o.ID)
	return nil
}

func ExampleRegistered() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t,
		app.Env(map[string]string{"SCHEMA_REGISTRY_URL": "mock://"}), // A registry in memory.
		listener.For(NewBilling,
			listener.Group("billing"),
			listener.Topics("orders"),
			listener.Format(jsonschema.Registered(orderSchema)),
			listener.OnEvery((*Billing).Placed),
		),
	)

	a.Send("orders", "ada", Order{ID: "o1"})
	fmt.Printf("%q\n", a.Records("orders")[0].Value)
	// Output:
	// billing o1
	// "\x00\x00\x00\x00\x01{\"id\":\"o1\"}"
}
