package listenertest

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headwater/headwater/internal/dispatch"
	"github.com/headwater/headwater/internal/engine/scheduler"
	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/observe/metrics"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/store/timeline"
	"github.com/headwater/headwater/internal/topology"
)

// reader runs one listener in memory, whose lock guards it.
type reader struct {
	*dispatch.Dispatcher
	memory    *memory
	scheduler scheduler.Scheduler[*task]
	// partitions are by topic, and nil for one that the listener does not read.
	partitions map[string]*partition
	state      *topology.State
	inFlight   int
	lastActive time.Time
}

type partition struct {
	id     record.TopicPartition
	lanes  *scheduler.Partition[*task]
	alarms *timeline.Alarms
	// endGathering, unless nil, cuts short the wait for a batch to fill.
	endGathering func()
}

type task struct {
	dispatch.Task
	partition *partition
	admitted  time.Time
	// rung is set for a tick that an alarm started.
	rung bool
}

// maxEffectBytes is the default of MAX_IN_FLIGHT_BYTES.
const maxEffectBytes = 64 << 20

func (m *memory) newReader(l *topology.Listener) *reader {
	r := &reader{memory: m, partitions: map[string]*partition{}}
	scope := call.Scope{Listener: l, Topics: map[string]*record.Topic{}, MaxEffectBytes: maxEffectBytes, Log: m.rig.Log, Clock: m.clock}
	for _, name := range l.Outputs {
		scope.Topics[name] = &m.log(name, maxRecordBytes).topic
	}
	if len(l.Stores) > 0 {
		scope.Changelog, r.state = &m.log(l.Changelog(), maxRecordBytes+deadLetterRoom).topic, l.NewState()
	}
	_, home := topology.SplitTopic(l.Home())
	r.Dispatcher = dispatch.New(dispatch.Config{
		Scope:   scope,
		Prefix:  m.env.Prefix,
		Metrics: metrics.ForListener(prometheus.NewRegistry(), l.Group, nil),
		Exit: func(full string) *record.Topic {
			m.mu.Lock()
			defer m.mu.Unlock()
			return &m.log(strings.TrimSuffix(l.Home(), home)+strings.TrimPrefix(full, m.env.Prefix), maxRecordBytes+deadLetterRoom).topic
		},
		WriteOversized: func(context.Context, []*record.Out) error { return errors.New("it is too large") },
	})
	return r
}

func (r *reader) announce(ctx context.Context, name string, hook func(context.Context, []record.TopicPartition) error) error {
	var ids []record.TopicPartition
	for _, topic := range r.Listener.Topics {
		ids = append(ids, record.TopicPartition{Topic: r.memory.env.FullName(topic)})
	}
	return dispatch.Announce(ctx, name, hook, ids)
}

func (r *reader) activeAt() time.Time {
	r.memory.mu.Lock()
	defer r.memory.mu.Unlock()
	if r.inFlight > 0 {
		return r.Clock.Now()
	}
	return r.lastActive
}

// The methods below need the lock.

func (r *reader) offer(topic string, rec *record.Record) {
	p, seen := r.partitions[topic]
	if !seen && reads(r.Listener, topic) {
		p = &partition{id: rec.TopicPartition, lanes: r.scheduler.NewPartition(r.Listener.Order)}
		p.alarms = timeline.NewAlarms(r.Clock, func() {
			r.memory.mu.Lock()
			defer r.memory.mu.Unlock()
			p.alarms.Stop()
			p.ring()
		})
	}
	if r.partitions[topic] = p; p == nil {
		return
	}
	r.inFlight++
	p.lanes.Add(rec.Key, &task{Task: dispatch.Task{Record: rec}, partition: p, admitted: r.Clock.Now()})
	if p.endGathering != nil {
		p.endGathering()
	}
}

// take starts a lane's turn, and returns the rest of it, to run without the lock.
func (r *reader) take() func() {
	lane, first := r.scheduler.Next()
	tasks := []*dispatch.Task{&first.Task}
	attempt := func() dispatch.Outcome { return r.Attempt(r.memory.lifetime, tasks[0], r.state) }
	if limits := r.Listener.Router.Batch(); limits != nil {
		var more bool
		tasks, more = r.Gather(func(yield func(*dispatch.Task) bool) {
			lane.Items()(func(t *task) bool { return yield(&t.Task) })
		})
		if wait := first.admitted.Add(limits.Wait).Sub(r.Clock.Now()); more && wait > 0 {
			first.partition.endGathering = r.hold(lane, wait)
			return func() {}
		}
		attempt = func() dispatch.Outcome { return r.AttemptBatch(r.memory.lifetime, tasks) }
	}
	return func() {
		outcome := attempt()
		r.memory.mu.Lock()
		defer r.memory.mu.Unlock()
		r.end(lane, first, tasks, outcome)
	}
}

func (r *reader) end(lane *scheduler.Lane[*task], first *task, tasks []*dispatch.Task, outcome dispatch.Outcome) {
	unfinished := len(tasks)
	for _, t := range tasks {
		if t.Finished {
			unfinished--
		}
		if t.Finished && t.Record.Offset != record.NoOffset {
			r.inFlight, r.lastActive = r.inFlight-1, r.Clock.Now()
		}
	}
	if outcome.Timed != nil {
		first.endTimed(*outcome.Timed)
	}
	lane.Remove(func(t *task) bool { return t.Finished })
	if unfinished == 0 || outcome.Timed != nil {
		lane.Yield()
	} else {
		r.hold(lane, outcome.RetryIn)
	}
	first.partition.ring()
	r.memory.store(outcome.Effects)
}

func (t *task) endTimed(timed dispatch.Timed) {
	if t.rung && t.Finished {
		t.partition.alarms.Done(string(t.Record.Key))
	}
	if timed.Wake != nil {
		t.partition.alarms.Set(string(t.Record.Key), *timed.Wake)
	}
	if timed.Again && t.Finished {
		t.Continue()
	}
}

func (p *partition) ring() {
	p.alarms.Ring(math.MaxInt, func(key []byte, now time.Time) {
		p.lanes.Add(key, &task{Task: dispatch.Tick(p.id, key, now), partition: p, rung: true})
	})
}

// hold gives the lane another turn after the delay, or when release is first called.
func (r *reader) hold(lane *scheduler.Lane[*task], delay time.Duration) (release func()) {
	lane.Hold()
	var stop func() bool
	release = func() {
		if stop != nil {
			stop()
			stop = nil
			lane.Release()
		}
	}
	stop = r.Clock.AfterFunc(delay, func() {
		r.memory.mu.Lock()
		defer r.memory.mu.Unlock()
		release()
	})
	return release
}
