package engine

import (
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/record"
)

const (
	// A batch is handed to the workers under one lock.
	batchRecords = client.MaxPoll
	batchBytes   = client.MaxPollBytes
	// patience is how long polling waits for a full partition. Pausing it instead
	// throws away what was prefetched, so that is for one that stays full.
	patience = 100 * time.Millisecond
	// With more than lead records in flight and the workers busy, polling waits for
	// up to a breath. Records that are handled soon are still in the CPU's cache.
	lead   = 2 * batchRecords
	breath = 2 * time.Millisecond
)

// poller is the state that only the polling goroutine touches.
type poller struct {
	// ahead is set when the last batch left the workers with plenty to do.
	ahead bool
	// full lists the partitions that the last batch filled.
	full []*partition
	// expectant is set while a partition is about to want starting.
	expectant bool
	// broken is set once the client has failed for good.
	broken bool
	// announced lists the partitions that the hooks know as assigned.
	announced []record.TopicPartition
	// rebalanced is when partitions last came or went.
	rebalanced time.Time
}

func (e *Engine) pollOnce() {
	e.pollPulse.expect(time.Minute)
	limit := e.waitForRoom()
	if e.attention.Swap(false) {
		e.steer()
	}
	timeout := 100 * time.Millisecond
	if e.poller.expectant || e.stopping.Load() {
		timeout = 5 * time.Millisecond
	}
	if err := e.member.Poll(timeout, limit); err != nil {
		e.poller.broken = true
		e.halt(err)
	}
}

// Polled hands over a batch, and then the end of a partition that followed it.
func (o *owner) Polled(polled record.Polled) {
	e, end := (*Engine)(o), polled.End
	if len(polled.Records) == 0 && end == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	var p *partition
	for _, r := range polled.Records {
		if p == nil || p.id != r.TopicPartition {
			p = e.partitions[r.TopicPartition]
		}
		if !e.moveTo(p, r.Offset) {
			continue
		}
		p.position++
		if len(p.backlog) == 0 && e.enter(p, r) {
			continue
		}
		p.backlog = append(p.backlog, r)
		p.backlogBytes += r.Size()
		if e.isFull(p, 1) && !slices.Contains(e.poller.full, p) {
			e.poller.full = append(e.poller.full, p)
		}
	}
	e.poller.ahead = e.inFlight > lead
	if end != nil {
		if p := e.partitions[end.TopicPartition]; e.moveTo(p, end.Offset) {
			e.admit(p)
		}
	}
	e.wakeWorker()
}

// moveTo notes that the client has reached offset, and reports whether the
// partition wants what is there. If not, a later Start fetches it again.
func (e *Engine) moveTo(p *partition, offset int64) bool {
	if p == nil || p.phase != running || !p.fetching {
		return false
	}
	if offset < p.position && e.member.Watermarks(p.id).High >= p.position {
		// The log is whole: a reset meant for an earlier position came late.
		e.log.Warn("the client went back; seeking again", partitionFields(p, zap.Int64("offset", offset))...)
		p.fetching = false
		e.attention.Store(true)
		return false
	}
	if offset < p.position {
		e.log.Warn("the log was truncated or recreated; reading it again from the new position",
			partitionFields(p, zap.Int64("was_at", p.position), zap.Int64("offset", offset))...)
		p.rewound = offset
		e.drop(p)
		return false
	}
	if offset > p.position {
		// Most gaps are markers or compaction. Only the log's start tells.
		e.noteExpired(p, p.position, min(offset, e.member.Watermarks(p.id).Low))
	}
	p.position = offset
	return true
}

func (e *Engine) noteExpired(p *partition, from, to int64) {
	if from < to {
		e.metrics.Expired.Add(float64(to - from))
		e.log.Error("records were deleted by retention before they were handled",
			partitionFields(p, zap.Int64("from", from), zap.Int64("to", to))...)
	}
}

// isFull reports whether the backlog has reached that many times its limit.
func (e *Engine) isFull(p *partition, times int) bool {
	return len(p.backlog) >= times*batchRecords || len(p.backlog) > 0 && p.backlogBytes >= times*min(batchBytes, e.allowance())
}

// waitForRoom applies back-pressure, and returns how many records to poll.
func (e *Engine) waitForRoom() (limit int) {
	if e.poller.ahead {
		e.poller.ahead = false
		e.await(time.Now().Add(breath), func() bool { return e.inFlight <= lead/4 || !e.runnable() })
	}
	full := e.poller.full
	if len(full) == 0 {
		return batchRecords
	}
	e.await(time.Now().Add(patience), func() bool {
		return !slices.ContainsFunc(full, func(p *partition) bool { return len(p.backlog) > 0 })
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.poller.full = slices.DeleteFunc(full, func(p *partition) bool {
		if !e.isFull(p, 1) {
			return true
		}
		// With work waiting for a worker, more records would help no one.
		if e.scheduler.Ready() && e.pool.idle == 0 && !e.isFull(p, 4) {
			return false
		}
		p.stalled = true
		e.attention.Store(true)
		return true
	})
	if len(e.poller.full) > 0 {
		// Just enough to stay in the group and to hear of a rebalance.
		return 1
	}
	return batchRecords
}

// steer makes the client fetch exactly the partitions that want records, and
// reloads those that were dropped.
func (e *Engine) steer() {
	if topics := e.subscription.Swap(nil); topics != nil && !e.stopping.Load() {
		if err := e.member.Subscribe(*topics); err != nil {
			e.halt(fmt.Errorf("subscribing: %w", err))
		}
	}
	e.rejoinIfAstray()
	var start, stop, reload []*partition
	e.mu.Lock()
	e.poller.expectant = false
	for id, p := range e.partitions {
		wanted := p.phase == running && !p.stalled && !p.unanchored
		if p.resumed && !wanted {
			p.resumed, p.fetching = false, false
			stop = append(stop, p)
		}
		if wanted && !p.fetching {
			start = append(start, p)
		}
		if p.phase == dropped && !e.stopping.Load() {
			p = e.newPartition(id, p.rewound)
			reload = append(reload, p)
		}
		e.poller.expectant = e.poller.expectant || p.phase == loading || p.unanchored
	}
	e.mu.Unlock()

	e.startLoading(reload)
	for _, p := range stop {
		if err := e.member.Pause(p.id); err != nil {
			e.log.Warn("pausing", partitionFields(p, zap.Error(err))...)
		}
	}
	for _, p := range start {
		// Only this goroutine changes the position of a running partition.
		if err := e.member.Start(p.id, p.position); err != nil {
			e.log.Debug("not ready to start", partitionFields(p, zap.Error(err))...)
			e.poller.expectant = true
			e.attention.Store(true)
			continue
		}
		e.mu.Lock()
		p.resumed, p.fetching = true, true
		e.mu.Unlock()
	}
}

// await blocks the poller until done, which runs under Engine.mu, or the deadline.
func (e *Engine) await(deadline time.Time, done func() bool) bool {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	e.mu.Lock()
	defer e.mu.Unlock()
	for expired := false; !expired && !done(); {
		e.awaited = done
		e.mu.Unlock()
		select {
		case <-e.progress:
		case <-timer.C:
			expired = true
		}
		e.mu.Lock()
		e.awaited = nil
	}
	return done()
}

// notifyPoller follows any change that the poller may await. It needs Engine.mu.
func (e *Engine) notifyPoller() {
	if e.awaited != nil && e.awaited() {
		e.awaited = nil
		e.progress.send()
	}
}

func partitionFields(p *partition, more ...zap.Field) []zap.Field {
	return append([]zap.Field{zap.String("topic", p.id.Topic), zap.Int32("partition", p.id.Partition)}, more...)
}
