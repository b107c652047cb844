package main

import (
	"context"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/internal/ops/letters"
)

type dltDismissCommand struct{ settleFlags }

func (dltDismissCommand) Help() string {
	return `The letters stay in their topic, but no longer count as pending, and a replay leaves them out unless it has --dismissed.

Examples:

  headwater dlt dismiss orders 3:17
  headwater dlt dismiss orders --cause Undecodable --count 12`
}

type dismissed struct {
	Dismissed int `json:"dismissed"`
	leftOut
}

func (c dltDismissCommand) Run(ctx context.Context, screen *display.Screen) error {
	return c.settle(ctx, screen, letters.Request{Dismiss: true}, func(o letters.Outcome) {
		display.Result(screen, dismissed{o.Done, c.leftOut(o)}, func() {
			switch count := display.Count(o.Done, "dead letter"); {
			case o.Done == 0:
				screen.Linef("Nothing to dismiss.")
			case c.DryRun:
				screen.Linef("Dry run: would dismiss %s.", count)
			default:
				screen.Linef("Dismissed %s.", count)
			}
			c.leftOut(o).show(screen)
		})
	})
}
