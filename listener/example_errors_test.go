package listener_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

// Shipping depends on a carrier that can be down.
type Shipping struct{ down bool }

func (s *Shipping) self() *Shipping { return s }

func (s *Shipping) Ship(_ context.Context, id string) error {
	if s.down || id == "lost" {
		return errors.New("the carrier does not answer")
	}
	fmt.Println("shipped", id)
	return nil
}

func ExampleRetryAfter() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	shipping := &Shipping{down: true}
	a := listenertest.New(t, listener.For(shipping.self,
		listener.Group("shipping"),
		listener.Topics("parcels"),
		listener.OnEvery(func(s *Shipping, ctx context.Context, id string) error {
			return listener.RetryAfter(time.Minute, s.Ship(ctx, id))
		}),
	))

	a.Send("parcels", "ada", "p1")
	shipping.down = false
	a.Advance(59 * time.Second)
	fmt.Println("not yet")
	a.Advance(time.Second)
	// Output:
	// not yet
	// shipped p1
}

func ExampleRetryTopics() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(new(Shipping).self,
		listener.Group("shipping"),
		listener.Topics("parcels"),
		listener.RetryTopics(time.Second, time.Minute),
		listener.OnEvery((*Shipping).Ship),
	))

	a.Send("parcels", "ada", "lost")
	a.Send("parcels", "ada", "p2") // It overtakes.
	a.Advance(time.Hour)
	for _, topic := range []string{"parcels-retry-1000", "parcels-retry-60000", "parcels-dlt"} {
		fmt.Printf("%s: %s\n", topic, a.Records(topic)[0].Value)
	}
	// Output:
	// shipped p2
	// parcels-retry-1000: lost
	// parcels-retry-60000: lost
	// parcels-dlt: lost
}

func ExampleOnDeadLetter() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(new(Shipping).self,
		listener.Group("shipping"),
		listener.Topics("parcels"),
		listener.OnEvery((*Shipping).Ship, listener.Retry(listener.Backoff{Attempts: 1})),
		listener.OnDeadLetter(func(_ *Shipping, _ context.Context, r listener.Record) error {
			failure := r.Failure()
			fmt.Printf("%s at offset %d of %s: %s\n", r.Value, failure.Offset, failure.Topic, failure.Message)
			return nil
		}),
	))

	a.Send("parcels", "ada", "lost")
	// Output: lost at offset 0 of parcels: the carrier does not answer
}

func ExampleBreaker() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	shipping := &Shipping{down: true}
	a := listenertest.New(t, listener.For(shipping.self,
		listener.Group("shipping"),
		listener.Topics("parcels"),
		listener.Breaker(2, time.Minute),
		listener.OnEvery((*Shipping).Ship),
	))

	a.Send("parcels", "ada", "p1")
	a.Send("parcels", "bob", "p2")
	a.Advance(time.Hour)
	fmt.Println(len(a.DeadLetters("parcels")), "dead letters")
	shipping.down = false
	a.Advance(2 * time.Minute)
	// Unordered output:
	// 0 dead letters
	// shipped p1
	// shipped p2
}

func ExampleOnBatch() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	shipAll := func(_ *Shipping, _ context.Context, ids []string) (err error) {
		fmt.Println("batch", ids)
		for i, id := range ids {
			if id == "lost" {
				err = errors.Join(err, listener.Failed(i, errors.New("no such parcel")))
			}
		}
		return err
	}
	a := listenertest.New(t, app.Env(map[string]string{"KAFKA_PARTITIONS": "1"}), listener.For(new(Shipping).self,
		listener.Group("shipping"),
		listener.Topics("parcels"),
		listener.OnBatch(shipAll, listener.Batch{Records: 3, Wait: time.Second}, listener.Retry(listener.Backoff{Attempts: 2})),
	))

	for _, id := range []string{"p1", "lost", "p3", "p4"} {
		a.Send("parcels", id, id)
	}
	a.Advance(time.Second)
	fmt.Printf("dead letter %s\n", a.DeadLetters("parcels")[0].Value)
	// Output:
	// batch [p1 lost p3]
	// batch [lost]
	// batch [p4]
	// dead letter lost
}

func ExampleDeadLetterIf() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(NewBilling, listener.Group("billing"), listener.Topics("orders"), listener.OnEvery((*Billing).Placed),
		listener.DeadLetterIf("{topic}.invalid", func(cause string, _ error) bool { return cause == "Undecodable" })))

	a.Send("orders", "ada", "no JSON")
	fmt.Println(len(a.Records("orders.invalid")), len(a.DeadLetters("orders")))
	// Output: 1 0
}
