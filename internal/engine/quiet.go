package engine

import (
	"context"

	"github.com/headwater/headwater/internal/record"
)

// Quiet reports whether a listener that is alone in its group has read all there
// is, stored all it has done, and can go on only when time passes. Progress is the
// sum of its positions. It is for package listenertest.
func (e *Engine) Quiet(ctx context.Context) (quiet bool, progress int64) {
	ids, err := e.allPartitions(ctx)
	if err != nil || len(ids) == 0 {
		return err == nil, 0
	}
	bounds, err := e.cluster.Admin.Bounds(ctx, ids)
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, id := range ids {
		p := e.partitions[id]
		if p == nil || p.phase != running || p.unsaved() || p.position < bounds[id].High && !p.stalled {
			return false, 0
		}
		progress += p.position
	}
	return err == nil && e.pool.busy == 0 && !e.runnable(), progress
}

func (e *Engine) allPartitions(ctx context.Context) (ids []record.TopicPartition, err error) {
	if err := e.cluster.Prepared(ctx); err != nil {
		return nil, err
	}
	topics := e.declaredTopics()
	if e.listener.Pattern != "" {
		if topics, err = e.cluster.Matching(ctx, e.listener); len(topics) == 0 {
			return nil, err
		}
	}
	counts, err := e.cluster.Admin.Partitions(ctx, topics)
	for topic, n := range counts {
		for i := range n {
			ids = append(ids, record.TopicPartition{Topic: topic, Partition: i})
		}
	}
	return ids, err
}
