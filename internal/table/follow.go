package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store"
	"github.com/headwater/headwater/internal/topology"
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
	log, bounds, err := t.awaitLog(ctx)
	if err != nil {
		return err
	}
	rows, at, err := open(ctx, provider, log, bounds, damaged)
	if err != nil {
		return err
	}
	t.set(rows, at)
	defer func() {
		t.set(nil, positions{})
		err = errors.Join(err, rows.Close())
	}()
	return t.follow(ctx, reader, provider, ends{bounds, log.Now})
}

func (t *Table) set(rows store.Store, at positions) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows, t.at = rows, at
}

// ends are those of the topic's partitions at a time.
type ends struct {
	bounds []kafka.Bounds
	at     time.Time
}

func (t *Table) reached(bounds []kafka.Bounds) bool {
	for i, b := range bounds {
		if i >= len(t.at.Next) || t.at.Next[i] < b.High {
			return false
		}
	}
	return true
}

func (t *Table) follow(ctx context.Context, reader kafka.Reader, provider store.Provider, goal ends) error {
	began, warm := time.Now(), len(t.at.Next) > 0
	for started, latest := 0, goal; ctx.Err() == nil; {
		for ; started < len(latest.bounds); started++ {
			if started == len(t.at.Next) {
				t.set(t.rows, positions{append(t.at.Next, latest.bounds[started].Low), t.at.Since})
			}
			reader.Start(record.TopicPartition{Topic: t.topic, Partition: int32(started)}, t.at.Next[started])
		}
		if full := provider.Full(); full != nil {
			t.Log.Error("the disk of STATE_DIR is full; the table falls behind until it has room", zap.Error(full))
			clock.Sleep(ctx, 2*time.Second)
			continue
		}
		polling, cancel := context.WithTimeout(ctx, min(5*time.Second, t.cluster.Config.MetadataRefresh()))
		var err error
		for err == nil && polling.Err() == nil {
			if goal.bounds != nil && t.reached(goal.bounds) {
				t.set(t.rows, positions{t.at.Next, goal.at})
				if err, goal = t.apply(nil), (ends{}); t.Ready() != nil {
					t.Log.Info("table loaded", zap.Bool("warm", warm), zap.Duration("took", time.Since(began)))
					close(t.loaded)
				}
			} else if batches, pollErr := reader.Poll(polling, kafka.MaxPollRecords); len(batches) > 0 {
				err = t.apply(batches)
			} else {
				err = pollErr
			}
		}
		if cancel(); err != nil {
			return err
		}
		// This finds new partitions, and keeps the copy on disk young.
		if now := time.Now(); now.Sub(latest.at) >= t.cluster.Config.MetadataRefresh() {
			if bounds, err := t.bounds(ctx); err == nil {
				if latest = (ends{bounds, now}); goal.bounds == nil {
					goal = latest
				}
			}
		}
	}
	return ctx.Err()
}

// awaitLog waits out an outage.
func (t *Table) awaitLog(ctx context.Context) (log store.Changelog, bounds []kafka.Bounds, err error) {
	for ; ctx.Err() == nil; clock.Sleep(ctx, 500*time.Millisecond) {
		var errs [3]error
		log.Now = time.Now()
		if t.declared.Disk != nil {
			log.TopicID, errs[0] = t.cluster.Admin.TopicID(ctx, t.topic)
			log.TombstonesLast, errs[1] = t.cluster.TombstonesLast(ctx, t.topic)
		}
		bounds, errs[2] = t.bounds(ctx)
		if err = errors.Join(errs[:]...); err == nil || t.cluster.Config.Fatal(err) {
			return log, bounds, err
		}
		t.Log.Warn("waiting to load the table", zap.Error(err))
	}
	return log, nil, ctx.Err()
}

// bounds are by partition.
func (t *Table) bounds(ctx context.Context) ([]kafka.Bounds, error) {
	counts, err := t.cluster.Admin.Partitions(ctx, []string{t.topic})
	if counts[t.topic] == 0 {
		return nil, cmp.Or(err, errors.New("the topic does not exist"))
	}
	ids := make([]record.TopicPartition, counts[t.topic])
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
	return bounds, nil
}

// Settle implements topology.Engine.
func (t *Table) Settle(ctx context.Context) (progress uint64, _ error) {
	if err := t.Await(ctx); err != nil {
		return 0, err
	}
	for ; ctx.Err() == nil; clock.Sleep(ctx, 200*time.Microsecond) {
		bounds, err := t.bounds(ctx)
		t.mu.RLock()
		reached := err == nil && t.reached(bounds)
		t.mu.RUnlock()
		if reached {
			for _, b := range bounds {
				progress += uint64(b.High)
			}
			return progress, nil
		}
	}
	return 0, ctx.Err()
}

// Busy implements topology.Engine.
func (*Table) Busy() bool { return false }
