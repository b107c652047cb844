package source

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/wait"
)

const (
	// sampleBytes ends the sampling of a topic that has few keys.
	sampleBytes = 8 << 20
	// sampleSilence is how long handlers wait for a first sample that an open transaction holds up.
	sampleSilence = 2 * time.Second
)

// Sample reads the first unhandled records of all partitions of the joined topics, since a key's
// partner may have gone to another replica. It calls release, perhaps many times, once it has seen enough
// of what was there at the start for handlers to run. It returns when it has a full sample of each topic.
func (c *Partners) Sample(ctx context.Context, t *Topics, config kafka.Config, group string, release func()) error {
	defer release()
	reader, err := t.cluster.Client.NewReader(config.ForTailing(), group, c.topics[0].name)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }() // It has only read.
	follower := NewFollower[*spread](reader)
	unread, err := c.awaitUnread(ctx, t, group)
	if err != nil {
		return err
	}
	// left has the bytes that each topic may still take.
	left := map[*spread]int{}
	for _, s := range c.topics {
		left[s] = sampleBytes
		for id, span := range unread {
			if id.Topic == s.name {
				follower.Follow(id, s, kafka.Position{Offset: span.Low})
			}
		}
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	progress := time.Now()
	steer := func(context.Context) error {
		follower.Keep(func(_ record.TopicPartition, s *spread) bool { return left[s] > 0 })
		maps.DeleteFunc(unread, func(id record.TopicPartition, span kafka.Bounds) bool {
			return follower.Next(id) == record.NoOffset || follower.Next(id) >= span.High
		})
		if len(unread) == 0 || time.Since(progress) >= sampleSilence {
			release()
		}
		if len(left) == 0 {
			finish()
		}
		return nil
	}
	return follower.Run(ctx, Consumer{Steer: steer, Changed: new(wait.Interrupt), Interval: Each(sampleSilence), Deliver: func(ctx context.Context, batches []kafka.Batch) error {
		for s, b := range follower.Route(batches) {
			if _, waited := unread[b.TopicPartition]; waited {
				progress = time.Now()
			}
			for _, r := range b.Records {
				if left[s] -= r.Size(); c.learn(s, r.Key, r.Partition) == sampleKeys || left[s] <= 0 {
					delete(left, s)
					break
				}
			}
		}
		return steer(ctx)
	}})
}

// awaitUnread returns what the group has yet to read of each partition. Earlier records may have been
// written under another partition count.
func (c *Partners) awaitUnread(ctx context.Context, t *Topics, group string) (map[record.TopicPartition]kafka.Bounds, error) {
	var ids []record.TopicPartition
	for _, s := range c.topics {
		for p := range c.partitions {
			ids = append(ids, record.TopicPartition{Topic: s.name, Partition: p})
		}
	}
	for range clock.Every(ctx, 200*time.Millisecond) {
		commits, commitsErr := t.cluster.Admin.Commits(ctx, group, ids)
		spans, err := t.cluster.Admin.Bounds(ctx, ids)
		// A partition without a leader must not hold up the others.
		if commitsErr == nil && len(spans) > 0 {
			for id, span := range spans {
				if commit, has := commits[id]; has {
					span.Low = min(max(commit, span.Low), span.High)
				} else if !t.listener.Start.IsZero() {
					span.Low = span.High
				}
				spans[id] = span
			}
			return spans, nil
		} else if err = errors.Join(commitsErr, err); t.cluster.Config.Fatal(err) {
			return nil, err
		}
		t.log.Debug("waiting to sample the keys of the joined topics", zap.Error(cmp.Or(err, ctx.Err())))
	}
	return nil, nil
}
