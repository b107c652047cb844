package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// ends are those of the topic's partitions. Rows that have been read up to them lack nothing that
// was committed before they were asked for.
type ends struct {
	bounds []kafka.Bounds
	// at, now by the app's clock, and sequence say when they were asked for, and read how far the rows had come by then.
	at, now  time.Time
	sequence uint64
	read     []int64
}

// awaitEnds waits out an outage.
func (t *Table) awaitEnds(ctx context.Context) (e ends, err error) {
	for range (clock.Backoff{First: 50 * time.Millisecond, Max: 2 * time.Second}).Tries(ctx) {
		t.mu.RLock()
		e = ends{at: time.Now(), now: t.Clock.Now(), sequence: clock.Sequence(), read: slices.Clone(t.at.Next)}
		t.mu.RUnlock()
		if e.bounds, err = t.bounds(ctx); err == nil || t.cluster.Config.Fatal(err) || errors.Is(err, errRecreated) {
			return e, err
		} else if ctx.Err() == nil {
			t.Log.Warn("waiting for the ends of the table's topic", zap.Error(err))
		}
	}
	return e, ctx.Err()
}

// bounds are by partition.
func (t *Table) bounds(ctx context.Context) ([]kafka.Bounds, error) {
	identity, err := t.cluster.Admin.Identify(ctx, []string{t.topic})
	topic := identity.Topics[t.topic]
	if topic.Partitions == 0 {
		return nil, cmp.Or(err, errors.New("the topic does not exist"))
	}
	ids := make([]record.TopicPartition, topic.Partitions)
	for i := range ids {
		ids[i] = record.TopicPartition{Topic: t.topic, Partition: int32(i)}
	}
	found, err := t.cluster.Admin.Bounds(ctx, ids)
	if len(found) < len(ids) {
		return nil, cmp.Or(err, errors.New("a partition has no leader"))
	}
	bounds := make([]kafka.Bounds, len(ids))
	for id, b := range found {
		bounds[id.Partition] = b
	}
	return bounds, t.checkLog(topic.ID, bounds)
}

var errRecreated = errors.New("its topic was recreated; the next start reads it anew")

// checkLog refuses the ends of another topic of the same name, and those of a leader that was replaced.
func (t *Table) checkLog(topicID string, bounds []kafka.Bounds) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.topicID = cmp.Or(t.topicID, topicID); topicID != "" && topicID != t.topicID {
		return errRecreated
	}
	t.leaders = append(t.leaders, make([]record.LeaderEpoch, max(0, len(bounds)-len(t.leaders)))...)
	for i, b := range bounds {
		if topicID != "" && b.Epoch != 0 && b.Epoch < t.leaders[i] {
			return fmt.Errorf("the broker that answers for partition %d no longer leads it", i)
		}
		t.leaders[i] = b.Epoch
	}
	return nil
}

// reached needs the lock.
func (t *Table) reached(bounds []kafka.Bounds) bool {
	for i, b := range bounds {
		if i >= len(t.at.Next) || t.at.Next[i] < b.High {
			return false
		}
	}
	return true
}

// keepCurrent takes the rows from one goal to the next. It asks for the next when a look-up needs
// it, and now and then to find new partitions and to keep the copy on disk young.
func (t *Table) keepCurrent(ctx context.Context, goal ends) (err error) {
	began, warm, refresh := time.Now(), len(t.at.Next) > 0, t.cluster.Config.MetadataRefresh()
	for noted := (time.Time{}); err == nil; goal, err = t.awaitEnds(ctx) {
		t.addPartitions(goal.bounds)
		if !t.await(ctx, func() bool { return t.reached(goal.bounds) }) {
			return ctx.Err()
		}
		if goal.at.Sub(noted) >= refresh {
			if noted, err = goal.at, t.noteReached(goal); err != nil {
				return err
			}
		}
		if t.Ready() != nil {
			t.Log.Info("table loaded", zap.Bool("warm", warm), zap.Duration("took", time.Since(began)))
			close(t.loaded)
		}
		t.currentAt.Store(goal.now.UnixNano())
		t.change(func() { t.current.Store(goal.sequence) })
		for idle := time.After(refresh); idle != nil && t.wanted.Load() < goal.sequence; {
			select {
			case <-t.asked:
			case <-idle:
				idle = nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return err
}

// awaitCurrent returns once the rows have all that was committed before that [clock.Sequence].
// All who wait at one time share a request.
func (t *Table) awaitCurrent(ctx context.Context, sequence uint64) bool {
	if t.current.Load() > sequence {
		return true
	}
	for wanted := t.wanted.Load(); wanted < sequence && !t.wanted.CompareAndSwap(wanted, sequence); {
		wanted = t.wanted.Load()
	}
	select {
	case t.asked <- struct{}{}:
	default:
	}
	return t.await(ctx, func() bool { return t.current.Load() > sequence || t.rows == nil })
}

// Settle implements topology.Engine.
func (t *Table) Settle(ctx context.Context) (progress uint64, _ error) {
	if err := t.Await(ctx); err != nil {
		return 0, err
	} else if !t.awaitCurrent(ctx, clock.Sequence()) {
		return 0, ctx.Err()
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, next := range t.at.Next {
		progress += uint64(next)
	}
	return progress, nil
}

// Busy implements topology.Engine.
func (*Table) Busy() bool { return false }
