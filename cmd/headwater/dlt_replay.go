package main

import (
	"context"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/internal/ops/letters"
)

type dltReplayCommand struct {
	settleFlags
	Dismissed bool `group:"Selection" help:"Also those that have been dismissed."`
}

func (dltReplayCommand) Help() string {
	return `Each goes back to its topic, marked so that other Headwater groups skip it; other consumers see it again. It is safe to interrupt a replay and to repeat it.

Examples:

  headwater dlt replay orders --group billing --cause Permanent --dry-run
  headwater dlt replay orders --all --limit 5
  headwater dlt replay orders 3:17 3:18
  headwater dlt replay orders-dlt-dlt --all`
}

type replayed struct {
	Replayed int `json:"replayed"`
	leftOut
}

func (c dltReplayCommand) Run(ctx context.Context, screen *display.Screen) error {
	return c.settle(ctx, screen, letters.Request{Dismissed: c.Dismissed}, func(o letters.Outcome) {
		display.Result(screen, replayed{o.Done, c.leftOut(o)}, func() {
			switch count := display.Count(o.Done, "dead letter"); {
			case o.Done == 0:
				screen.Linef("Nothing to replay.")
			case c.DryRun:
				screen.Linef("Dry run: would replay %s to %s for group %s.", count, o.Topic, o.Group)
			default:
				screen.Linef("Replayed %s to %s for group %s.", count, o.Topic, o.Group)
			}
			c.leftOut(o).show(screen)
		})
	})
}
