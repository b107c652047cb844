package simulator

import (
	"errors"
	"fmt"
	"iter"

	"github.com/headwater/headwater/handlers/kongo"
)

// World describes a simulation.
type World struct {
	Warehouses int
	Trucks     int
	Goods      int
	// Rounds is the number of simulated hours, in each of which every truck
	// makes a trip and every sensor reports. With 0 the world is only set up.
	Rounds int
	Seed   int64
}

// Validate reports every count that is out of range.
func (w World) Validate() error {
	return errors.Join(
		atLeast("warehouses", w.Warehouses, 1),
		atLeast("trucks", w.Trucks, 0),
		atLeast("goods", w.Goods, 0),
		atLeast("rounds", w.Rounds, 0),
	)
}

func atLeast(name string, value, least int) error {
	if value < least {
		return fmt.Errorf("%s must be at least %d, not %d", name, least, value)
	}
	return nil
}

// Events yields the events of a valid world, from the start each time. It
// holds one round in memory.
func (w World) Events() iter.Seq[kongo.Event] {
	return func(yield func(kongo.Event) bool) {
		s := newSimulation(w)
		for round := 0; ; round++ {
			for _, event := range s.events {
				if !yield(event) {
					return
				}
			}
			if round >= w.Rounds {
				return
			}
			s.events = s.events[:0]
			s.playRound()
		}
	}
}
