package listener_test

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/fx"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

type sorter struct{ parcels listener.Output[string] }

func (s sorter) Sort(ctx context.Context, region string) error {
	return s.parcels.To("parcels."+region).Emit(ctx, "", "for "+region)
}

func ExampleOutput_To() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	a := listenertest.New(t, listener.For(func(parcels listener.Output[string]) sorter { return sorter{parcels} },
		listener.Group("sorter"), listener.Topics("parcels"), listener.OnEvery(sorter.Sort),
		listener.Emits[string]("parcels.eu"),
		listener.Emits[string]("parcels.us")))

	for _, region := range []string{"us", "eu", "moon"} {
		a.Send("parcels", "", region)
	}
	for _, topic := range []string{"parcels.eu", "parcels.us", "parcels-dlt"} {
		for _, r := range a.Records(topic) {
			fmt.Printf("%s: %s\n", topic, r.Value)
		}
	}
	// Output:
	// parcels.eu: for eu
	// parcels.us: for us
	// parcels-dlt: moon
}

func ExampleAlsoProduces() {
	t := new(example.T) // In a test, its *testing.T.
	defer t.Close()
	var prices listener.Producer[int]
	a := listenertest.New(t, listener.Produces[int]("prices"), listener.AlsoProduces[int]("offers"), fx.Populate(&prices))

	ctx := context.Background()
	fmt.Println(prices.Send(ctx, "tea", 4), prices.To("offers").Tombstone(ctx, "tea"))
	fmt.Println(string(a.Records("prices")[0].Value), a.Records("offers")[0].Value == nil)
	err := prices.To("gifts").Send(ctx, "tea", 0)
	fmt.Println(errors.Is(err, listener.ErrBadRecord), err)
	// Output:
	// <nil> <nil>
	// 4 true
	// true topic "gifts" is not among those declared for type int: [prices offers]
}
