package main

import (
	"context"
	"errors"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/letters"
)

type dltReplayCommand struct {
	selectionFlags
	All    bool `group:"Selection" help:"All that are pending. Needed if nothing else selects."`
	DryRun bool `help:"Count, and change nothing."`
}

func (dltReplayCommand) Help() string {
	return `Each goes back to its topic, marked so that other Headwater groups skip it; other consumers see it again. It is safe to interrupt a replay and to repeat it.

Examples:

  headwater dlt replay orders --group billing --cause Permanent --dry-run
  headwater dlt replay orders 3:17 3:18
  headwater dlt replay orders --all`
}

func (c dltReplayCommand) Validate() error {
	if !c.All && len(c.IDs) == 0 && c.Group+c.Cause+c.Message == "" && c.Key == nil && c.Since.IsZero() && c.Until.IsZero() {
		return errors.New("say which dead letters: by id, by a flag such as --group or --cause, or --all")
	}
	return nil
}

func (c dltReplayCommand) Run(ctx context.Context, screen *display.Screen) error {
	return c.withTopic(ctx, screen, func(topic *letters.Topic) error {
		o, err := topic.Replay(ctx, c.selection(), c.DryRun)
		if err != nil {
			return err
		}
		display.Result(screen, o, func() {
			switch count := display.Count(o.Replayed, "dead letter"); {
			case o.Replayed == 0:
				screen.Linef("Nothing to replay.")
			case o.DryRun:
				screen.Linef("Dry run: would replay %s to %s for group %s.", count, o.Topic, o.Group)
			default:
				screen.Linef("Replayed %s to %s for group %s.", count, o.Topic, o.Group)
			}
			if o.AlreadyReplayed > 0 {
				screen.Linef("Left out %d replayed before.", o.AlreadyReplayed)
			}
			if o.WithoutGroup > 0 {
				screen.Linef("Left out %d without a group: replay those by id, with --group.", o.WithoutGroup)
			}
		})
		return nil
	})
}
