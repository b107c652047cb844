package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/task/partition"
)

// SeekToTime moves all of this replica's partitions to their first records at or after t, or to their ends.
func (e *Engine) SeekToTime(ctx context.Context, t time.Time) error {
	all := e.set.assigned()
	return e.seek(ctx, all, func(bounds map[record.TopicPartition]kafka.Bounds, ids []record.TopicPartition) (offsets map[record.TopicPartition]int64, err error) {
		found := map[record.TopicPartition]int64{}
		if t.UnixMilli() > 0 {
			found, err = e.cluster.Admin.OffsetsAt(ctx, ids, t)
		}
		offsets = map[record.TopicPartition]int64{}
		for id, log := range bounds {
			if offset, has := found[id]; has || t.UnixMilli() <= 0 {
				offsets[id] = max(offset, log.Low)
			} else {
				offsets[id] = log.High
			}
		}
		return offsets, err
	})
}

// SeekToOffset moves one of this replica's partitions. Its topic's name may lack the prefix.
func (e *Engine) SeekToOffset(ctx context.Context, id record.TopicPartition, offset int64) error {
	if e.listener.Reads(id.Topic) && e.set.input(id) == nil {
		_, name := plan.SplitTopic(id.Topic)
		id.Topic = e.cluster.Prefix + name
	}
	one := e.set.find([]record.TopicPartition{e.set.leader(id)})
	if len(one) == 0 {
		return fmt.Errorf("partition %s is not assigned to this replica", id)
	}
	return e.seek(ctx, one, func(bounds map[record.TopicPartition]kafka.Bounds, _ []record.TopicPartition) (map[record.TopicPartition]int64, error) {
		if log := bounds[id]; offset < log.Low || offset > log.High {
			return nil, fmt.Errorf("offset %d is outside %s, which runs from %d to %d", offset, id, log.Low, log.High)
		}
		return map[record.TopicPartition]int64{id: offset}, nil
	})
}

// target says where partitions are to go, given their logs.
type target func(map[record.TopicPartition]kafka.Bounds, []record.TopicPartition) (map[record.TopicPartition]int64, error)

// seek drains the partitions, commits their new offsets as an operator would, and has them loaded again.
func (e *Engine) seek(ctx context.Context, all []*assignedPartition, to target) error {
	if len(e.listener.Stores) > 0 {
		return errors.New("a listener with state cannot seek while it runs, because its state would not move along; stop it, and use `headwater seek`")
	} else if e.listener.Shared {
		return errors.New("the members of a share group have no partitions to move")
	} else if c := call.From(ctx); c != nil && c.Listener() == e.listener {
		return errors.New("a seek waits for the listener's handlers, so they cannot wait for it; seek from another goroutine, with a context of its own")
	} else if len(all) == 0 {
		return nil
	} else if !e.seeking.Acquire(ctx) {
		return ctx.Err()
	}
	defer e.seeking.Release()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.running, cancel)()
	var ids []record.TopicPartition
	for _, o := range all {
		ids = append(ids, o.id)
	}
	bounds, err := e.cluster.Admin.Bounds(ctx, ids)
	if err != nil {
		return err
	}
	offsets, err := to(bounds, ids)
	if err != nil {
		return err
	}
	held, err := e.haltForSeek(ctx, all)
	// Whatever comes of it, the group's commit says where they go on.
	defer func() {
		for o, own := range held {
			o.update(func() {
				if o.own == own && !o.leaving {
					o.drop()
				}
			})
		}
	}()
	if err != nil {
		return err
	}
	p := kafka.Positions{Owned: func() bool { return !some(all, func(o *assignedPartition) bool { return o.own != held[o] }) }}
	for id, offset := range offsets {
		p.Commits = append(p.Commits, record.Commit{TopicPartition: id, Offset: offset})
	}
	if err := (*e.member.Load()).Commit(ctx, p); err != nil {
		return fmt.Errorf("committing the new offsets: %w", err)
	}
	e.log.Info("sought", zap.Stringers("partitions", ids))
	return nil
}

var errMovedOn = errors.New("a partition is going to another replica; nothing was moved")

// haltForSeek returns once the partitions' finished records are committed, with the ownerships that it has halted.
func (e *Engine) haltForSeek(ctx context.Context, all []*assignedPartition) (held map[*assignedPartition]*ownership, _ error) {
	await := func(pending func(*assignedPartition) bool) bool {
		return e.set.changed.Await(ctx, math.MaxInt64, func() bool { return !some(all, pending) })
	}
	held = map[*assignedPartition]*ownership{}
	if !await(func(o *assignedPartition) bool { return !o.leaving && o.Phase() != partition.Running }) {
		return nil, ctx.Err()
	}
	for _, o := range all {
		o.update(func() {
			if !o.leaving && o.Phase() == partition.Running {
				o.Halt()
				held[o] = o.own
			}
		})
	}
	if !await(func(o *assignedPartition) bool {
		if o.Unsaved() {
			e.set.commitSoon()
		}
		return o.own == held[o] && (o.Busy() || o.Unsaved())
	}) {
		return held, ctx.Err()
	} else if slices.ContainsFunc(all, func(o *assignedPartition) bool { return held[o] == nil }) {
		return held, errMovedOn
	}
	return held, nil
}
