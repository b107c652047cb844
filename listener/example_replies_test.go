package listener_test

import (
	"context"
	"fmt"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

type Quote struct {
	Price int `json:"price"`
}

func (*Billing) Quote(_ context.Context, o Order) (Quote, error) {
	return Quote{Price: 2 * o.Total}, nil
}

func ExampleSendTo() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling,
		listener.Group("billing"),
		listener.Topics("orders"),
		listener.Respond("order.placed", (*Billing).Quote, listener.SendTo("quotes", listener.Type("quote.made"))),
	))

	a.Send("orders", "ada", Order{Total: 30}, listener.Type("order.placed"))
	quote := a.Records("quotes")[0]
	fmt.Printf("%s %s %s\n", quote.Key, quote.Header("event-type"), quote.Value)
	// Output: ada quote.made {"price":60}
}

func ExampleRequests() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	var quotes listener.Requester[Order, Quote]
	listenertest.New(t,
		// These two would usually be different services.
		listener.For(NewBilling, listener.Group("billing"), listener.Topics("questions"), listener.RespondToEvery((*Billing).Quote, listener.ReplyTo("answers"))),
		listener.Requests[Order, Quote]("questions", "answers"),
		fx.Populate(&quotes),
	)

	fmt.Println(quotes.Request(context.Background(), "ada", Order{Total: 30}))
	// Output: {60} <nil>
}
