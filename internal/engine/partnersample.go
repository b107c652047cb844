package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

const (
	// sampleBytes ends the sampling of a topic that has few keys.
	sampleBytes = 8 << 20
	// sampleSilence is how long handlers wait for a first sample that an open transaction holds up.
	sampleSilence = 2 * time.Second
)

// samplePartners reads the first unhandled records of all partitions of the joined topics, since a
// key's partner may have gone to another replica. Handlers start once it has seen enough of what
// was there at the start. It returns when it has a full sample of each topic.
func (e *Engine) samplePartners(ctx context.Context, c *partnerCheck, config kafka.Config) error {
	release := func() {
		if e.set.sampling.Swap(false) {
			e.set.pool.wake()
		}
	}
	defer release()
	reader, err := e.cluster.Client.NewReader(config.ForTailing(), e.group, e.set.joined[0])
	if err != nil {
		return err
	}
	defer e.close("closing the reader that samples keys", reader)
	unread, err := e.awaitUnread(ctx, c.partitions)
	for id, span := range unread {
		reader.Start(id, span.Low)
	}
	// left has the bytes that each topic may still take.
	left := map[string]int{}
	for _, name := range e.set.joined {
		left[name] = sampleBytes
	}
	for progress := time.Now(); err == nil && ctx.Err() == nil && len(left) > 0; {
		maps.DeleteFunc(unread, func(id record.TopicPartition, span kafka.Bounds) bool {
			return span.Low >= span.High || left[id.Topic] == 0
		})
		if len(unread) == 0 || time.Since(progress) >= sampleSilence {
			release()
		}
		polling, cancel := context.WithTimeout(ctx, sampleSilence)
		var batches []kafka.Batch
		batches, err = reader.Poll(polling, kafka.MaxPollRecords)
		cancel()
		for _, b := range batches {
			if span, waited := unread[b.TopicPartition]; waited {
				unread[b.TopicPartition], progress = kafka.Bounds{Low: b.Next, High: span.High}, time.Now()
			}
			own := c.topics[slices.Index(e.set.joined, b.Topic)]
			for _, r := range b.Records {
				if left[b.Topic] -= r.Size(); c.learn(own, r.Key, r.Partition) == sampleKeys || left[b.Topic] <= 0 {
					delete(left, b.Topic)
					for p := range c.partitions {
						reader.Pause(record.TopicPartition{Topic: b.Topic, Partition: p})
					}
					break
				}
			}
		}
	}
	return err
}

// awaitUnread returns what the group has yet to read of each partition. Earlier records may have been
// written under another partition count.
func (e *Engine) awaitUnread(ctx context.Context, partitions int32) (map[record.TopicPartition]kafka.Bounds, error) {
	var ids []record.TopicPartition
	for p := range partitions {
		ids = append(ids, e.set.withPartners(record.TopicPartition{Partition: p})...)
	}
	for ; ctx.Err() == nil; clock.Sleep(ctx, 200*time.Millisecond) {
		commits, commitsErr := e.cluster.Admin.Commits(ctx, e.group, ids)
		spans, err := e.cluster.Admin.Bounds(ctx, ids)
		// A partition without a leader must not hold up the others.
		if commitsErr == nil && len(spans) > 0 {
			for id, span := range spans {
				if commit, has := commits[id]; has {
					span.Low = min(max(commit, span.Low), span.High)
				} else if !e.listener.Start.IsZero() {
					span.Low = span.High
				}
				spans[id] = span
			}
			return spans, nil
		} else if err = errors.Join(commitsErr, err); e.fatal(err) {
			return nil, err
		}
		e.log.Debug("waiting to sample the keys of the joined topics", zap.Error(cmp.Or(err, ctx.Err())))
	}
	return nil, nil
}
