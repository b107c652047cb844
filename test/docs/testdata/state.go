package main

import (
	"time"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

type (
	Sale struct {
		At     time.Time
		Amount int
	}
	Total struct {
		From   time.Time
		Amount int
	}
	Reminder struct{ Total int }
	Takings  struct {
		sums   state.Windows[int]
		totals listener.Output[Total]
	}
)

func NewTakings(sums state.Windows[int], totals listener.Output[Total]) *Takings {
	return &Takings{sums, totals}
}
