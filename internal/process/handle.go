package process

import (
	"cmp"
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/ops/metrics"
	"github.com/headwater/headwater/internal/ops/tracing"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// Config is what a dispatcher needs from whoever runs the listener.
type Config struct {
	call.Scope
	// Prefix goes before the group's name.
	Prefix  string
	Metrics *metrics.Listener
	// Traces is nil for no spans.
	Traces trace.TracerProvider
	// Exit finds a retry or dead-letter topic by its full name.
	Exit func(name string) *record.Topic
	// Misplaced, unless nil, returns why a record's key cannot be trusted to be in its partition.
	Misplaced func(*record.Record) error
	// WriteOversized tries each form of a dead letter that may be too large.
	WriteOversized func(context.Context, []*record.Out) error
}

// Dispatcher serves one listener, from any number of goroutines.
type Dispatcher struct {
	Config
	// group is the one that failures are written down under.
	group  string
	tracer tracing.Tracer
	series map[*plan.Handler]metrics.Handler
	// timed is set if calls have times, and deadlines if their keys have those.
	timed, deadlines      bool
	failures              failureLog
	epoch                 time.Time
	wallEpoch, wallReadIn atomic.Int64
	workers               atomic.Uint32
	// inboxes maps each partition that has been loaded to its rows.
	inboxes sync.Map
}

// New returns a dispatcher for the scope's listener.
func New(c Config) *Dispatcher {
	l := c.Listener
	d := &Dispatcher{
		Config:    c,
		timed:     l.Timed() || l.Time != nil,
		deadlines: l.Timed(),
		epoch:     time.Now(),
		failures:  failureLog{log: c.Log, kinds: map[logKind]int{}},
		group:     c.Prefix + cmp.Or(l.Parent, l.Group),
		tracer:    tracing.New(c.Traces, c.Prefix+l.Group),
		series:    map[*plan.Handler]metrics.Handler{},
	}
	for _, h := range l.Router.Handlers {
		d.series[h] = c.Metrics.Handler(h.Name)
	}
	return d
}

func (d *Worker) turn(ctx context.Context, tasks []*Task, state *store.Cells) Result {
	t := tasks[0]
	if t.Fetched == 0 {
		t.Fetched = clock.Sequence()
	}
	if t.tick {
		return d.tickTurn(ctx, t, state)
	}
	h, result := d.route(ctx, t, state)
	turn := call.Turn{State: state, Fetched: t.Fetched, Muted: t.Muted}
	switch {
	case h == nil:
		return result
	case d.timed:
		return d.timedTurn(ctx, tasks, h, turn)
	case h.Batch != nil:
		return d.attemptBatch(ctx, tasks, h, turn)
	}
	result, _ = d.attempt(ctx, t, h, turn)
	return result
}

// attempt calls a handler if the task may go ahead.
func (d *Worker) attempt(ctx context.Context, t *Task, h *plan.Handler, turn call.Turn) (_ Result, succeeded bool) {
	if wait := d.gate(t, h); wait > 0 {
		return d.after(wait), false
	}
	if result, busy := d.recall(ctx, t); busy {
		return result, false
	}
	d.retrying = t.tried()
	effects, took, failed := d.run(ctx, h, h, t.Record, turn, nil)
	result := Result{Effects: effects}
	switch {
	case failed == nil:
		d.succeed(t, h, took)
	case d.inDoubt(ctx, h, failed):
		d.trip(t, h, failed, took)
		result = d.fail(ctx, t, h, failed, d.judge(t, h, took))
	default:
		result = d.fail(ctx, t, h, failed, blame{})
	}
	result.Took = took.end - took.start
	return result, failed == nil
}

func (d *Dispatcher) after(wait time.Duration) Result {
	return Result{Next: Again, At: d.Clock.Now().Add(wait)}
}

func (d *Dispatcher) afterFailure(wait time.Duration) Result {
	return Result{Next: Again, At: d.Clock.Now().Add(wait), Failed: true}
}

// interval is a call's, in time since the dispatcher's epoch.
type interval struct{ start, end time.Duration }

// run calls a handler, or its stand-in, and says when it ran. A batch fills errs.
func (d *Worker) run(ctx context.Context, h, called *plan.Handler, r *record.Record, turn call.Turn, errs []error) (effects []*record.Out, _ interval, failed *failure.Error) {
	start := d.lastEnd
	if start == 0 {
		start = time.Since(d.epoch)
	}
	ctx, span := d.tracer.Start(ctx, h.Name, r)
	if d.Listener.Inbox == nil {
		effects, failed = d.call(ctx, d.newCall(), called, r, turn)
	} else {
		effects, failed = d.transact(ctx, called, r, turn, errs)
	}
	end := time.Since(d.epoch)
	if d.lastEnd = end; failed != nil {
		d.lastEnd = 0
	}
	span.End(failed)
	d.callsOf(h).Attempted(end - start)
	return effects, interval{start, end}, failed
}

func (d *Worker) succeed(t *Task, h *plan.Handler, call interval) {
	t.Finished = true
	d.callsOf(h).Handled()
	if stamp := t.Record.Timestamp; !stamp.IsZero() {
		d.shard.Delayed(time.Duration(min(max(0, d.wallMicros(call.end)-stamp.UnixMicro()), math.MaxInt64/1000)) * time.Microsecond)
	}
	if h.Breaker.Watching() && h.Breaker.Succeed(d.epoch.Add(call.start)) {
		d.Log.Info("circuit breaker closed", zap.String("handler", h.Name))
	}
}

// wallMicros turns a time since the epoch into Unix time. Reading the wall clock for
// each record would cost as much as routing it, so that is done once a second.
func (d *Dispatcher) wallMicros(at time.Duration) int64 {
	if second := int64(at/time.Second) + 1; d.wallReadIn.Load() < second {
		d.wallEpoch.Store(time.Now().UnixMicro() - time.Since(d.epoch).Microseconds())
		d.wallReadIn.Store(second)
	}
	return d.wallEpoch.Load() + at.Microseconds()
}
