package state_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/headwater/headwater/internal/testkit/example"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
	"github.com/headwater/headwater/state"
)

type Profiles struct {
	addresses state.Map[string, string]
	reminders state.Timers[string]
}

func (p *Profiles) Moved(ctx context.Context, address string) error {
	return errors.Join(p.addresses.Put(ctx, "home", address), p.reminders.Set(ctx, "welcome", listener.Now(ctx).Add(time.Hour), address))
}

func (p *Profiles) Left(ctx context.Context, _ string) error { return state.Erase(ctx) }

func (p *Profiles) Remind(_ context.Context, t state.Timer[string]) error {
	fmt.Println("a card for", t.Key)
	return nil
}

func ExampleErase() {
	t := new(example.T)
	defer t.Close()
	a := listenertest.New(t, listener.For(
		func(addresses state.Map[string, string], reminders state.Timers[string]) *Profiles {
			return &Profiles{addresses, reminders}
		},
		listener.Group("profiles"), listener.Topics("customers"),
		state.KeepMap[string, string]("addresses"), state.KeepTimers[string]("reminders", state.WallClock),
		listener.On("moved", (*Profiles).Moved), listener.On("left", (*Profiles).Left), state.OnTimer((*Profiles).Remind),
	))

	a.Send("customers", "ada", "12 Hill Road", listener.Type("moved"))
	a.Send("customers", "bob", "3 Mill Lane", listener.Type("moved"))
	a.Send("customers", "ada", "", listener.Type("left"))
	a.Advance(2 * time.Hour)
	fmt.Println(listenertest.Map[string, string](a, "addresses", "ada"), listenertest.Map[string, string](a, "addresses", "bob"))
	// Output:
	// a card for bob
	// map[] map[home:3 Mill Lane]
}
