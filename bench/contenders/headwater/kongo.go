package main

import (
	"context"

	"go.uber.org/fx"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// kongoModule is kongo.Module with the plan's names, and a count after each handler.
func kongoModule(options []listener.Option, violations string) fx.Option {
	return listener.For(newChecker, append(options,
		listener.Emits[kongo.Violation](violations),
		state.Keep[kongo.Location]("location"),
		state.KeepMap[kongo.Tag, kongo.Goods]("goods"),
		listener.On(kongo.TypeRegister, (*checker).register),
		listener.On(kongo.TypeLoad, (*checker).load),
		listener.On(kongo.TypeUnload, (*checker).unload),
		listener.On(kongo.TypeReading, (*checker).sense),
	)...)
}

type checker struct {
	kongo *kongo.Checker
	meter *meter.Meter
}

func newChecker(m *meter.Meter, location state.Value[kongo.Location], goods state.Map[kongo.Tag, kongo.Goods], violations listener.Output[kongo.Violation]) *checker {
	return &checker{kongo.NewChecker(location, goods, violations), m}
}

func (c *checker) register(ctx context.Context, r kongo.Keyed[kongo.Register]) error {
	defer c.meter.Handled(r.Event.ID)
	return c.kongo.Register(ctx, r)
}

func (c *checker) load(ctx context.Context, r kongo.Keyed[kongo.Load]) error {
	defer c.meter.Handled(r.Event.ID)
	return c.kongo.Load(ctx, r)
}

func (c *checker) unload(ctx context.Context, r kongo.Keyed[kongo.Unload]) error {
	defer c.meter.Handled(r.Event.ID)
	return c.kongo.Unload(ctx, r)
}

func (c *checker) sense(ctx context.Context, r kongo.Keyed[kongo.Reading]) error {
	defer c.meter.Handled(r.Event.ID)
	return c.kongo.Sense(ctx, r)
}
