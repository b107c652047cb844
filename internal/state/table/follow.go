package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/state/store"
)

// Run loads the table and follows its topic, until ctx ends or it cannot go on.
func (t *Table) Run(ctx context.Context) error {
	defer close(t.ended)
	if t.cluster.Prepared(ctx) != nil {
		// Whoever prepares the clusters reports why that failed.
		return nil
	}
	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	err := t.run(running, func(damage error) {
		fail(fmt.Errorf("its copy on disk is damaged, and the next start reads it anew: %w", damage))
	})
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("table %s: %w", t.topic, kafka.Explain(cmp.Or(context.Cause(running), err)))
}

func (t *Table) run(ctx context.Context, damaged func(error)) (err error) {
	provider, err := t.provider()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, provider.Close()) }()
	config := t.cluster.Config.ForTailing()
	config.Log = t.Log
	reader, err := t.cluster.Client.NewReader(config, t.cluster.Prefix+topology.TableGroup, t.topic)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	log, err := t.awaitLog(ctx)
	if err != nil {
		return err
	}
	goal, err := t.awaitEnds(ctx)
	if err != nil {
		return err
	}
	rows, at, err := open(ctx, provider, log, goal.bounds, t.formats(), damaged)
	if err != nil {
		return err
	}
	t.change(func() { t.rows, t.at = rows, at })
	defer func() {
		t.change(func() { t.rows, t.at = nil, positions{} })
		err = errors.Join(err, rows.Close())
	}()
	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return t.keepCurrent(ctx, goal) })
	parts.Go(func() error { return t.follow(ctx, reader, provider) })
	return parts.Wait()
}

// addPartitions has those that are new read from their start.
func (t *Table) addPartitions(bounds []kafka.Bounds) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range bounds[min(len(t.at.Next), len(bounds)):] {
		if t.at.Next = append(t.at.Next, b.Low); b.Low > 0 && t.declared.History > 0 {
			t.at.History.Start = max(t.at.History.Start, t.Clock.Now().Add(-t.declared.History).UnixMilli())
		}
		t.grown.Send()
	}
}

// follow applies what is written to the partitions that are known.
func (t *Table) follow(ctx context.Context, reader kafka.Reader, provider store.Provider) error {
	follower := source.NewFollower[struct{}](reader)
	err := follower.Run(ctx, source.Consumer{Changed: &t.grown, Interval: source.Each(5 * time.Second), Deliver: t.apply, Steer: func(ctx context.Context) error {
		for full := provider.Full(); full != nil && ctx.Err() == nil; full = provider.Full() {
			t.Log.Error("the disk of STATE_DIR is full; handlers that use the table wait until it has room", zap.Error(full))
			clock.Sleep(ctx, 2*time.Second)
		}
		t.mu.RLock()
		next, leaders, topicID := slices.Clone(t.at.Next), slices.Clone(t.leaders), t.topicID
		t.mu.RUnlock()
		for p, offset := range next {
			follower.Follow(record.TopicPartition{Topic: t.topic, Partition: int32(p)}, struct{}{}, kafka.Position{Offset: offset, Epoch: leaders[p], TopicID: topicID})
		}
		return nil
	}})
	return cmp.Or(err, ctx.Err())
}

// awaitLog describes the topic for a copy on disk, and waits out an outage.
func (t *Table) awaitLog(ctx context.Context) (log store.Changelog, err error) {
	for range clock.Every(ctx, 500*time.Millisecond) {
		var errs [3]error
		errs[2] = t.checkCompaction(ctx)
		if log.Now = time.Now(); t.declared.Disk != nil {
			log.TopicID, errs[0] = t.cluster.Admin.TopicID(ctx, t.topic)
			log.TombstonesLast, errs[1] = t.cluster.TombstonesLast(ctx, t.topic)
		}
		if err = errors.Join(errs[:]...); err == nil || t.cluster.Config.Fatal(err) {
			return log, err
		}
		t.Log.Warn("waiting to load the table", zap.Error(err))
	}
	return log, ctx.Err()
}
