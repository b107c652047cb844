package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/commit"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/wait"
)

// sharing runs a listener in a share group. The broker then keeps what the partitions do otherwise,
// which records are finished. So a poll's records are handled side by side, and each is accepted once
// Kafka has its effects.
type sharing struct {
	*Engine
	member  kafka.Sharer
	writer  *commit.Writer
	workers wait.Semaphore
	// working outlasts running, by the handlers' part of the shutdown timeout.
	working context.Context
}

// share is [Engine.consume] for a share group.
func (e *Engine) share(drained chan<- error) (err error) {
	config := e.cluster.Config
	config.Log = e.log
	group := kafka.Share{Group: e.group, MaxRecords: e.settings.Workers, FromLatest: e.listener.Start.Equal(plan.Latest)}
	if batch := e.listener.Router.Batch(); batch != nil {
		group.MaxRecords = max(group.MaxRecords, batch.Records)
	}
	// With no pattern, this asks no broker.
	group.Topics, _ = e.topics.Read(e.running)
	s := &sharing{Engine: e, writer: e.newWriter(), workers: make(wait.Semaphore, e.settings.Workers)}
	if s.member, err = e.cluster.Client.NewSharer(config, group); err != nil {
		return err
	}
	defer s.writer.Close()
	defer e.oversized.Close()

	var parts sync.WaitGroup
	defer parts.Wait()
	working, stopWorking := context.WithCancel(context.Background())
	defer stopWorking()
	s.working = working
	parts.Go(func() {
		for clock.Sleep(e.running, process.LogInterval) {
			e.dispatcher.LogCounts()
		}
		clock.Sleep(working, fraction(e.settings.ShutdownTimeout, handlersFraction))
		stopWorking()
	})
	stopIdle := e.dispatcher.WatchIdle(e.running, e.set.pool.activeAt, e.halt)
	e.halt(s.run())
	stopIdle()

	if working.Err() != nil {
		err = fmt.Errorf("handlers still running after %v were cancelled", fraction(e.settings.ShutdownTimeout, handlersFraction))
	}
	closing, cancel := context.WithTimeout(context.Background(), fraction(e.settings.ShutdownTimeout, commitFraction-handlersFraction))
	defer cancel()
	if unsettled := s.member.Close(closing); unsettled != nil {
		err = errors.Join(err, fmt.Errorf("finished records could not be acknowledged: %w", unsettled))
	}
	drained <- err
	e.dispatcher.LogCounts()
	e.log.Info("stopped")
	return nil
}

// run returns at the shutdown, or when the member has failed for good.
func (s *sharing) run() error {
	for err := s.member.Join(s.running); err != nil; err = s.member.Join(s.running) {
		if s.fatal(err) {
			return err
		} else if s.log.Warn("waiting to join the share group", zap.Error(err)); !clock.Sleep(s.running, time.Second) {
			return nil
		}
	}
	s.log.Info("sharing", zap.String("group", s.group), zap.Int("workers", s.settings.Workers))
	s.assignment.joined.Store(true)
	s.positioned.Store(true)
	for s.running.Err() == nil {
		if s.listener.Switch.Paused() {
			clock.Sleep(s.running, patience)
			continue
		}
		records, err := s.member.Poll(s.running)
		if err != nil {
			return err
		}
		s.handleAll(records)
	}
	return nil
}

// delivery is a record of the last poll.
type delivery struct {
	index int
	// last is set if the broker is about to give up on the record, so that it must become a dead letter.
	last bool
	// refused is set once an effect of it was too large.
	refused bool
}

// handleAll gives each record a lane of its own or, for batches, each partition.
func (s *sharing) handleAll(records []*record.Record) {
	deliveries, lanes, batches := map[*process.Task]*delivery{}, [][]*process.Task(nil), s.listener.Router.Batch() != nil
	for i, r := range records {
		if !batches || i == 0 || records[i-1].TopicPartition != r.TopicPartition {
			lanes = append(lanes, nil)
		}
		t, d := &process.Task{Record: r}, &delivery{index: i}
		// One delivery is kept in hand, in case this member dies before the dead letter is written.
		if count, limit := s.member.Deliveries(i); count >= max(2, limit-1) {
			*t, d.last = process.Condemned(r, fmt.Errorf("%d deliveries of the record ended in a crash or a shutdown, and the broker drops it after %d", count-1, limit)), true
		}
		deliveries[t], lanes[len(lanes)-1] = d, append(lanes[len(lanes)-1], t)
	}
	s.set.inFlight.Store(int64(len(records)))
	var running sync.WaitGroup
	for _, lane := range lanes {
		running.Go(func() { s.handle(lane, deliveries) })
	}
	if running.Wait(); len(records) > 0 {
		s.set.pool.lastActive.Store(new(s.set.clock.Now()))
	}
	s.set.inFlight.Store(0)
}

// handle keeps the records until Kafka has their effects, since each release uses up a delivery. At
// the shutdown it leaves to another member what has not started or waits for a retry, if that can have it.
func (s *sharing) handle(lane []*process.Task, deliveries map[*process.Task]*delivery) {
	for len(lane) > 0 {
		waiting, last := s.running, deliveries[lane[0]].last
		if last {
			waiting = s.working
		}
		if waiting.Err() != nil {
			return
		} else if s.listener.Switch.Paused() && !last {
			clock.Sleep(waiting, patience)
			continue
		} else if !s.workers.Acquire(waiting) {
			return
		}
		result := s.dispatcher.NewWorker().Attempt(s.working, lane, nil)
		s.workers.Release()
		err := s.write(waiting, result.Effects)
		if result.Next == process.Abandoned || err != nil && !errors.Is(err, kafka.ErrTooLarge) {
			return
		}
		lane = slices.DeleteFunc(lane, func(t *process.Task) bool {
			switch d := deliveries[t]; {
			case !t.Finished:
			case err == nil:
				s.member.Accept(d.index)
			case d.refused || d.last:
				*t, result.Next, result.At = process.Condemned(t.Record, err), process.Again, s.set.clock.Now().Add(time.Second)
			default:
				// Handled again under the topic's new limit, the record to blame fails alone.
				*t, d.refused = process.Task{Record: t.Record}, true
			}
			return t.Finished
		})
		if result.Next == process.Again {
			clock.Sleep(waiting, result.At.Sub(s.set.clock.Now()))
		}
	}
}

// write tries until Kafka has the effects, unless they are too large, waiting cannot help, or ctx ends.
func (s *sharing) write(ctx context.Context, effects []*record.Out) error {
	backoff := clock.Backoff{First: 50 * time.Millisecond, Max: 5 * time.Second}
	for delay := backoff.First; ; delay = backoff.After(delay) {
		err := s.writer.Write(s.working, effects)
		if s.sent(s.working, s.clusters, effects, err == nil, err); s.fatal(err) {
			s.halt(err)
		}
		if err == nil || s.fatal(err) || errors.Is(err, kafka.ErrTooLarge) {
			return err
		} else if s.log.Warn("writing a record's emits failed; retrying", zap.Error(err)); !clock.Sleep(ctx, delay) {
			return err
		}
	}
}
