package engine

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/state/changelog"
)

// checkpoint makes sure that the database still has what the cuts count as finished, and gives their commits the numbers.
func checkpoint(ctx context.Context, cuts []cut) error {
	const atOnce = 4
	var all errgroup.Group
	all.SetLimit(atOnce)
	for i := range cuts {
		if c := &cuts[i]; c.own.inbox != nil {
			all.Go(func() error {
				err := c.checkpoint(ctx)
				if errors.Is(err, inbox.ErrStale) {
					c.conclude(false, false, true)
				} else if err == nil {
					return nil
				}
				return fmt.Errorf("making a checkpoint of %s in the database: %w", c.of.id, err)
			})
		}
	}
	return all.Wait()
}

func (c *cut) checkpoint(ctx context.Context) (err error) {
	own := c.own.inbox
	if own.steps != nil {
		c.steps = new(changelog.Steps)
		c.steps.Below, c.steps.Except = own.steps.With(c.Steps)
		_, err = own.steps.Rows.Checkpoint(ctx, 0, false)
	}
	for i, commit := range c.Commits() {
		if c.histories[i].Origin.FirstWritten = own.inputs[i].firstWritten; err == nil {
			c.histories[i].Origin.Checkpoint, err = own.inputs[i].Checkpoint(ctx, commit.Offset, i == 0 && len(c.Steps) > 0)
		}
	}
	return err
}

// committed follows a commit that Kafka has stored, and lets the inbox prune what is in it.
func (own *inboxRows) committed(c cut) {
	if own == nil {
		return
	}
	for i, commit := range c.Commits() {
		own.inputs[i].Committed(commit.Offset)
	}
	if own.steps != nil {
		own.steps.Stored(c.Steps)
	}
}
