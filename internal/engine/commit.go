package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/committer"
	"github.com/headwater/headwater/internal/record"
)

// maxEffects is how many effects may wait for Kafka before handlers do too.
const maxEffects = 50_000

// countEffects keeps the totals; sign is +1 or -1. It needs Engine.mu.
func (e *Engine) countEffects(outs []*record.Out, sign int) {
	for _, out := range outs {
		e.effects += sign
		e.effectBytes += sign * out.Size()
	}
}

// effectsReach compares the totals with a part of their limits. It needs Engine.mu.
func (e *Engine) effectsReach(part float64) bool {
	return float64(e.effects) >= part*maxEffects || float64(e.effectBytes) >= part*float64(e.settings.MaxInFlightBytes)
}

// cut is a partition as a batch saw it.
type cut struct {
	partition *partition
	version   uint64
	offset    int64
	// effects is the length of the outbox.
	effects int
}

// commitLoop is the committer's goroutine. A failed attempt leaves ledgers and
// outboxes as they are, so the next one sends the same effects and any new ones.
func (e *Engine) commitLoop(ctx context.Context, c committer.Committer) {
	defer c.Close()
	ticker := time.NewTicker(e.settings.CommitInterval)
	defer ticker.Stop()
	var delay time.Duration
	for {
		e.commitPulse.excuse()
		err := c.Prepare(ctx)
		if err == nil {
			e.commitPulse.expect(time.Minute + e.settings.CommitInterval)
			positions := true
			if delay == 0 {
				select {
				case <-ticker.C:
				case <-e.commitNow:
					positions = e.listener.ExactlyOnce
				case <-ctx.Done():
					return
				}
			}
			err = e.commit(ctx, c, e.flush.Swap(false) || positions)
		}
		switch {
		case ctx.Err() != nil:
			return
		case err == nil:
			delay = 0
			continue
		case client.Misconfigured(err):
			e.halt(err)
			delay = time.Second
		case client.Rebalancing(err):
			e.log.Debug("a rebalance overtook the commit; retrying", zap.Error(err))
			delay = min(max(2*delay, 10*time.Millisecond), 250*time.Millisecond)
		default:
			e.log.Warn("commit failed; retrying", zap.Error(err))
			delay = min(max(2*delay, 20*time.Millisecond), time.Second)
		}
		if !pause(ctx, delay) {
			return
		}
	}
}

func (e *Engine) commit(ctx context.Context, c committer.Committer, positions bool) error {
	if e.listener.ExactlyOnce {
		e.committing <- struct{}{}
		defer func() { <-e.committing }()
	}
	batch, cuts := e.cutBatch(positions)
	if len(cuts) == 0 {
		return nil
	}
	if e.listener.ExactlyOnce {
		e.commitPulse.expect(time.Minute + 3*e.settings.TransactionTimeout)
	} else {
		// These waits last as long as an outage does.
		e.commitPulse.excuse()
	}
	began := time.Now()
	err := c.Commit(ctx, batch)
	if err == nil && e.disk != nil {
		e.flushToDisk(batch.Outs, cuts, began)
	}
	if client.TooLarge(err) {
		e.relearnLimits(ctx, batch.Outs)
	}
	e.countWritten(batch.Outs)
	e.applyResult(cuts, positions, err)
	return err
}

func (e *Engine) countWritten(outs []*record.Out) {
	counts := map[*record.Topic]int{}
	for _, out := range outs {
		if out.Stored {
			counts[out.Topic]++
		}
	}
	for topic, n := range counts {
		e.metrics.Written.WithLabelValues(topic.Name).Add(float64(n))
	}
}

func (e *Engine) cutBatch(positions bool) (committer.Batch, []cut) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var batch committer.Batch
	var cuts []cut
	for _, p := range e.partitions {
		if !p.unsaved() || !positions && len(p.outbox) == 0 {
			continue
		}
		cuts = append(cuts, cut{p, p.version, p.ledger.Offset(), len(p.outbox)})
		batch.Outs = append(batch.Outs, p.outbox...)
		if positions {
			batch.Commits = append(batch.Commits, record.Commit{TopicPartition: p.id, Offset: p.ledger.Offset(), Metadata: p.ledger.Metadata()})
		}
	}
	batch.Owned = func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		return !slices.ContainsFunc(cuts, func(c cut) bool { return c.partition.phase == dropped })
	}
	return batch, cuts
}

func (e *Engine) applyResult(cuts []cut, positions bool, err error) {
	unknown := errors.Is(err, committer.ErrUnknownOutcome)
	switch {
	case unknown:
		e.metrics.Commits.WithLabelValues("unknown").Inc()
	case client.Rebalancing(err):
		e.metrics.Commits.WithLabelValues("rebalancing").Inc()
	case err != nil:
		e.metrics.Commits.WithLabelValues("failed").Inc()
	case positions:
		e.metrics.Commits.WithLabelValues("ok").Inc()
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, c := range cuts {
		p := c.partition
		if p.phase == dropped {
			continue
		}
		sent := p.outbox[:c.effects]
		// An effect that its topic no longer accepts would fail every attempt.
		// Handled again, its record fails alone.
		hopeless := client.TooLarge(err) && slices.ContainsFunc(sent, func(o *record.Out) bool { return !o.Stored && o.Check() != nil })
		if unknown || hopeless {
			e.drop(p)
			continue
		}
		e.countEffects(sent, -1)
		unsent := slices.DeleteFunc(sent, func(o *record.Out) bool { return o.Stored })
		e.countEffects(unsent, +1)
		p.outbox = slices.Concat(unsent, p.outbox[c.effects:])
		if err == nil && positions {
			p.savedVersion, p.savedOffset = c.version, c.offset
			p.rewound = record.NoOffset
			if p.unanchored {
				p.unanchored = false
				e.attention.Store(true)
				e.notePositioned()
			}
		}
	}
	e.wakeWorker()
	e.notifyPoller()
}

// relearnLimits follows a refusal for size: someone has lowered a topic's limit.
func (e *Engine) relearnLimits(ctx context.Context, outs []*record.Out) {
	seen := map[*record.Topic]bool{}
	for _, out := range outs {
		if !seen[out.Topic] {
			seen[out.Topic] = true
			if err := e.clusters.Named(out.Topic.Cluster).Relearn(ctx, out.Topic); err != nil {
				e.log.Warn("reading a topic's limits", zap.Error(err))
			}
		}
	}
}
