package kongo

import (
	"context"
	"fmt"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// Checker follows what is at each location and reports the rules that events
// break. Its state is that of the current record's key, which is the location.
type Checker struct {
	location   state.Value[Location]
	goods      state.Map[Tag, Goods]
	violations listener.Output[Violation]
}

// NewChecker takes the state and the output that Module declares.
func NewChecker(location state.Value[Location], goods state.Map[Tag, Goods], violations listener.Output[Violation]) *Checker {
	return &Checker{location: location, goods: goods, violations: violations}
}

// Register creates or updates a location.
func (c *Checker) Register(ctx context.Context, r Keyed[Register]) error {
	here, _ := c.location.Get(ctx)
	here.Kind, here.MaxLoad = r.Event.Kind, r.Event.MaxLoad.number()
	return c.location.Set(ctx, here)
}

// Load takes goods in, even if they break a rule by being there.
func (c *Checker) Load(ctx context.Context, r Keyed[Load]) error {
	e := r.Event
	here, err := c.registered(ctx, e.Location)
	if err != nil {
		return err
	}
	if _, ok := c.goods.Get(ctx, e.Goods.Tag); ok {
		return c.report(ctx, e.violation(TypeInventory, "duplicate-load", e.Goods.Tag))
	}

	load := kilograms(here.Load).Plus(e.Goods.Weight)
	here.Load = load.number()
	if here.Kind == Truck {
		found := append(checkColocation(e, c.goods.All(ctx)), checkOverload(e, load, kilograms(here.MaxLoad))...)
		if err := c.report(ctx, found...); err != nil {
			return err
		}
	}
	if err := c.goods.Put(ctx, e.Goods.Tag, e.Goods); err != nil {
		return err
	}
	return c.location.Set(ctx, here)
}

// Unload lets goods go.
func (c *Checker) Unload(ctx context.Context, r Keyed[Unload]) error {
	e := r.Event
	here, err := c.registered(ctx, e.Location)
	if err != nil {
		return err
	}
	goods, ok := c.goods.Get(ctx, e.Tag)
	if !ok {
		return c.report(ctx, e.violation(TypeInventory, "missing-goods", e.Tag))
	}

	here.Load = kilograms(here.Load).Minus(goods.Weight).number()
	if err := c.goods.Delete(ctx, e.Tag); err != nil {
		return err
	}
	return c.location.Set(ctx, here)
}

// Sense applies a reading to the goods at its location.
func (c *Checker) Sense(ctx context.Context, r Keyed[Reading]) error {
	if _, err := c.registered(ctx, r.Event.Location); err != nil {
		return err
	}
	return c.report(ctx, checkReading(r.Event, c.goods.All(ctx))...)
}

// registered fails permanently: a location's events are in order, so its
// registration cannot arrive during a retry.
func (c *Checker) registered(ctx context.Context, name string) (Location, error) {
	here, ok := c.location.Get(ctx)
	if !ok {
		return here, listener.Permanent(fmt.Errorf("location %q was never registered", name))
	}
	return here, nil
}

func (c *Checker) report(ctx context.Context, violations ...Violation) error {
	for _, violation := range violations {
		for v := range violation.records() {
			if err := c.violations.Emit(ctx, v.Location, v, listener.Type(v.Type)); err != nil {
				return err
			}
		}
	}
	return nil
}
