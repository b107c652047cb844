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

// Extremes has two states of one type, which the tags tell apart.
type Extremes struct {
	fx.In

	Lowest  state.Value[int] `name:"lowest"`
	Highest state.Value[int] `name:"highest"`
}

type Thermometer struct{ extremes Extremes }

func (t *Thermometer) Read(ctx context.Context, degrees int) error {
	lowest, seen := t.extremes.Lowest.Get(ctx)
	highest, _ := t.extremes.Highest.Get(ctx)
	if !seen {
		lowest, highest = degrees, degrees
	}
	lowest, highest = min(lowest, degrees), max(highest, degrees)
	fmt.Println(lowest, "to", highest)
	if err := t.extremes.Lowest.Set(ctx, lowest); err != nil {
		return err
	}
	return t.extremes.Highest.Set(ctx, highest)
}

func ExampleKeep_twoOfOneType() {
	t := new(example.T)
	defer t.Close()
	a := listenertest.New(t, listener.For(func(e Extremes) *Thermometer { return &Thermometer{e} },
		listener.Group("thermometer"),
		listener.Topics("readings"),
		state.Keep[int]("lowest"),
		state.Keep[int]("highest"),
		listener.OnEvery((*Thermometer).Read),
	))
	for _, degrees := range []int{4, 9, -2} {
		a.Send("readings", "garden", degrees)
	}
	// Output:
	// 4 to 4
	// 4 to 9
	// -2 to 9
}
