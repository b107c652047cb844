package listener_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/codec/avro"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func ExampleTypeField() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.TypeField("meta.type"),
		listener.On("placed", (*Billing).Placed),
		listener.On("cancelled", (*Billing).Cancelled),
	))

	a.Send("orders", "ada", `{"meta":{"type":"placed"},"id":"o1","total":30}`)
	a.Send("orders", "ada", `{"meta":{"type":"cancelled"},"id":"o1"}`)
	// Output:
	// bill 30 for o1
	// refund ada for o1 at offset 1
}

func ExampleTypeFunc() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.TypeFunc(func(r listener.Record) (string, error) {
			kind, _, _ := strings.Cut(string(r.Key), "/")
			return kind, nil
		}),
		listener.On("order", (*Billing).Placed),
		listener.IgnoreOthers(),
	))

	a.Send("orders", "quote/q1", Order{ID: "q1", Total: 20})
	a.Send("orders", "order/o1", Order{ID: "o1", Total: 30})
	// Output: bill 30 for o1
}

const (
	packedSchema  = `{"type": "record", "name": "shop.Packed", "fields": [{"name": "parcels", "type": "int"}]}`
	shippedSchema = `{"type": "record", "name": "shop.Shipped", "fields": [{"name": "carrier", "type": "string"}]}`
)

type Packed struct {
	Parcels int `avro:"parcels"`
}

type Shipped struct {
	Carrier string `avro:"carrier"`
}

type Tracker struct{}

func NewTracker() *Tracker { return &Tracker{} }

func (*Tracker) Packed(_ context.Context, p Packed) error {
	fmt.Println("packed in", p.Parcels)
	return nil
}

func (*Tracker) Shipped(_ context.Context, s Shipped) error {
	fmt.Println("shipped by", s.Carrier)
	return nil
}

func ExampleTypeSchema() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t,
		app.Env(map[string]string{"SCHEMA_REGISTRY_URL": "mock://"}), // A registry in memory.
		listener.For(NewTracker,
			listener.Group("tracker"),
			listener.Topics("parcels"),
			listener.TypeSchema(),
			listener.On("shop.Packed", (*Tracker).Packed, listener.Format(avro.Registered(packedSchema))),
			listener.On("shop.Shipped", (*Tracker).Shipped, listener.Format(avro.Registered(shippedSchema))),
		),
	)

	a.Send("parcels", "o1", Packed{Parcels: 2})
	a.Send("parcels", "o1", Shipped{Carrier: "post"})
	// Output:
	// packed in 2
	// shipped by post
}

// OrderEvent takes a CloudEvent's standard attributes, an extension and its data.
type OrderEvent struct {
	listener.CloudEvent
	Tenant string `kafka:"header=ce_tenant"`
	Order  Order  `kafka:"payload"`
}

func (*Billing) PlacedEvent(_ context.Context, e OrderEvent) error {
	fmt.Println("event", e.ID, "from", e.Source, "bills", e.Order.Total, "to", e.Tenant)
	return nil
}

func ExampleCloudEvents() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.CloudEvents(),
		listener.On("com.shop.order.placed", (*Billing).PlacedEvent),
	))

	binary := listener.CloudEvent{ID: "1", Source: "/shop", Type: "com.shop.order.placed"}.Headers()
	a.Send("orders", "ada", Order{Total: 30}, append(binary, listener.Header{Name: "ce_tenant", Value: []byte("eu")})...)
	a.Send("orders", "ada", `{"specversion":"1.0","id":"2","source":"/shop","type":"com.shop.order.placed","tenant":"us","data":{"total":40}}`,
		listener.Header{Name: "content-type", Value: []byte("application/cloudevents+json")})
	// Output:
	// event 1 from /shop bills 30 to eu
	// event 2 from /shop bills 40 to us
}

// Announcer passes on the total of each order.
type Announcer struct{ totals listener.Output[int] }

func NewAnnouncer(totals listener.Output[int]) *Announcer { return &Announcer{totals} }

func (a *Announcer) Placed(ctx context.Context, o Order) error {
	return a.totals.Emit(ctx, o.ID, o.Total, listener.Type("total"))
}

func ExampleCloudEvent() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	// An event with no ID and no Time gets a random one and the current one.
	attributes := listener.CloudEvent{Source: "/billing", ID: "1", Time: time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)}
	a := listenertest.New(t, listener.For(NewAnnouncer,
		listener.Group("announcer"),
		listener.Topics("orders"),
		listener.OnEvery((*Announcer).Placed),
		listener.Emits[int]("totals", attributes, listener.Structured()),
	))

	a.Send("orders", "ada", Order{ID: "o1", Total: 30})
	fmt.Printf("%s\n", a.Records("totals")[0].Value)
	// Output: {"data":30,"datacontenttype":"application/json","id":"1","source":"/billing","specversion":"1.0","time":"2026-03-01T08:00:00Z","type":"total"}
}

func ExampleTypeAs() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewAnnouncer,
		listener.Group("announcer"),
		listener.Topics("orders"),
		listener.OnEvery((*Announcer).Placed),
		listener.Emits[int]("totals", listener.TypeAs("X-Message-Type")),
	))

	a.Send("orders", "ada", Order{ID: "o1", Total: 30})
	fmt.Printf("%s\n", a.Records("totals")[0].Headers)
	// Output: [{X-Message-Type total}]
}
