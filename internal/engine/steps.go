package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// openSteps shuts the partition's former owners out of the database, and reads those of their steps that Kafka lacks.
func (l inboxLoader) openSteps(ctx context.Context, p loading, log source.Log, stored *changelog.Steps, own *inboxRows) error {
	id := record.TopicPartition{Topic: l.dispatcher.Changelog.Name, Partition: p.id.Partition}
	name := inbox.Name{Group: l.group, TopicPartition: id}
	excluding, _, err := l.inbox.Open(ctx, name)
	if err != nil {
		return err
	} else if err := excluding.Exclude(ctx); err != nil {
		return err
	}
	// Only now is it certain where they end.
	rows, state, err := l.inbox.Open(ctx, name)
	if err != nil {
		return err
	} else if err := excluding.Check(ctx); err != nil {
		return err
	}
	// The state must be the one that those steps follow on from. It is not, if another owner has committed since it was read.
	if now, err := l.member.Committed(ctx, []record.TopicPartition{p.id}); len(now) == 0 {
		return cmp.Or(err, errors.New("another replica is committing the partition"))
	} else if now[0] != log.Stored {
		p.reload()
		return inbox.ErrStale
	}
	inUse := stored != nil || log.Committed.Checkpoint != 0
	if !inUse {
		// Any rows are for a state that has been reset, or has moved on without them.
		state.Floor = state.End
	}
	if stored == nil {
		stored = &changelog.Steps{Below: state.Floor}
	}
	found, err := rows.Find(ctx, state.Floor, state.End)
	if err != nil {
		return err
	}
	for _, number := range slices.Sorted(maps.Keys(found)) {
		if len(found[number]) == 0 || stored.Has(number) {
			continue
		}
		step, err := l.dispatcher.DecodeStep(found[number], p.inputIDs())
		if err != nil {
			return err
		}
		step.Number = number
		own.redo = append(own.redo, step)
	}
	own.steps = inbox.NewSteps(rows, stored.Below, state.End, own.redo)
	own.needsCommit = log.Committed.Checkpoint == 0
	rows.Watch(ctx, p.reload)
	return rows.Own(ctx, state.Floor, 0)
}

// redoSteps gives a partition that has just been opened the outcomes which only the database has. It needs the lock.
func (p loading) redoSteps() error {
	own := p.own.inbox
	if own == nil {
		return nil
	}
	for _, step := range own.redo {
		result := process.Result{Effects: step.Effects, Step: step.Number}
		if len(step.Changes) > 0 {
			result.Cell = p.own.store.Open(step.Key)
		}
		for _, c := range step.Changes {
			err := result.Cell.Put(c.Store, string(c.Field), store.Value{Data: c.Value}, len(c.Value))
			if c.Store == timeline.WakeTimes {
				if result.Wake = new(time.Time); err == nil && c.Value != nil {
					err = result.Wake.UnmarshalJSON(c.Value)
				}
			}
			if err != nil {
				return fmt.Errorf("applying the database's changes to state %s of %s: %w", c.Store, p.id, err)
			}
		}
		p.Redo(step.Key, &result)
	}
	own.redo = nil
	return nil
}
