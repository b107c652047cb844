package dispatch

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/handle/breaker"
	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/handle/deadletter"
	"github.com/headwater/headwater/internal/handle/failure"
	"github.com/headwater/headwater/internal/handle/ratelimit"
	"github.com/headwater/headwater/internal/observe/metrics"
	"github.com/headwater/headwater/internal/observe/tracing"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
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
	// WriteOversized tries each form of a dead letter that may be too large.
	WriteOversized func(context.Context, []*record.Out) error
}

// Dispatcher serves one listener, from any number of goroutines.
type Dispatcher struct {
	Config
	// group is the one that failures are written down under.
	group                 string
	tracer                tracing.Tracer
	series                map[*topology.Handler]metrics.Handler
	timed                 bool
	epoch                 time.Time
	wallEpoch, wallReadIn atomic.Int64
}

// New returns a dispatcher for the scope's listener.
func New(c Config) *Dispatcher {
	l := c.Listener
	d := &Dispatcher{
		Config: c,
		timed:  l.Timed(),
		epoch:  time.Now(),
		group:  c.Prefix + cmp.Or(l.Parent, l.Group),
		tracer: tracing.New(c.Traces, c.Prefix+l.Group),
		series: map[*topology.Handler]metrics.Handler{},
	}
	for _, h := range l.Router.Handlers {
		d.series[h] = c.Metrics.Handler(h.Name)
	}
	return d
}

// Task is a record with what has happened to it. A turn has it to itself.
type Task struct {
	Record *record.Record
	// Finished is set once the record needs no further turn.
	Finished bool

	// due is set once the record has waited for its retry topic's delay.
	due bool
	// timing is nil unless the listener has windows or timers.
	timing *timing
	place  ratelimit.Place
	// failures counts the attempts used up. outages counts the other times that
	// the record was put off, for their back-off.
	failures, outages int
	mark              breaker.Mark
	// last is the latest failure, if any.
	last *failure.Error
	// cause is set once the record is bound for the dead-letter topic.
	cause *failure.Error
}

// Trouble returns the latest failure, or nil, and how many there have been.
func (t *Task) Trouble() (last *failure.Error, count int) {
	if t.timing != nil && t.timing.firing != nil {
		t = t.timing.firing
	}
	return cmp.Or(t.cause, t.last), t.failures + t.outages
}

// Outcome is what came of a turn. Unfinished records get another after RetryIn;
// if that is 0, they are left to the partition's next owner.
type Outcome struct {
	Effects []*record.Out
	RetryIn time.Duration
	// Timed is set where a turn has more to say of windows or timers.
	Timed *Timed
}

// Attempt takes one turn at a record or a tick. The state is its partition's, and ctx
// ends when that is given up.
func (d *Dispatcher) Attempt(ctx context.Context, t *Task, state *topology.State) Outcome {
	if d.timed {
		return d.attemptTimed(ctx, t, state)
	}
	h, outcome := d.route(ctx, t)
	if h == nil {
		return outcome
	}
	outcome, _ = d.attempt(ctx, t, h, h, call.Turn{State: state})
	return outcome
}

// attempt calls a handler, or its stand-in, if the task may go ahead.
func (d *Dispatcher) attempt(ctx context.Context, t *Task, h, called *topology.Handler, turn call.Turn) (_ Outcome, succeeded bool) {
	if wait := d.gate(t, h); wait > 0 {
		return Outcome{RetryIn: wait}, false
	}
	effects, ended, failed := d.run(ctx, h, called, t.Record, turn)
	if failed != nil {
		return d.fail(ctx, t, h, failed, d.trip(ctx, t, h, failed)), false
	}
	d.succeed(t, h, ended)
	return Outcome{Effects: effects}, true
}

// route returns the record's handler, or else what became of it without one.
func (d *Dispatcher) route(ctx context.Context, t *Task) (*topology.Handler, Outcome) {
	if t.cause != nil {
		return nil, d.deadLetter(ctx, t)
	}
	h, err := d.Listener.Router.Route(t.Record)
	if replayed := d.replayed(t.Record); replayed != nil {
		h, err = replayed, nil
	}
	if d.foreign(t.Record) || h == nil && err == nil {
		return nil, d.skip(t)
	} else if err != nil {
		return nil, d.giveUp(ctx, t, failure.New(failure.Unroutable, err))
	}
	for _, filter := range h.Filters {
		var wanted bool
		if err := guarded("a filter", func() error { wanted = filter(t.Record); return nil }); err != nil {
			return nil, d.giveUp(ctx, t, failure.New(failure.Panic, err))
		} else if !wanted {
			return nil, d.skip(t)
		}
	}
	return h, Outcome{}
}

// run calls a handler, or its stand-in, and says when it ended.
func (d *Dispatcher) run(ctx context.Context, h, called *topology.Handler, r *record.Record, turn call.Turn) ([]*record.Out, time.Duration, *failure.Error) {
	start := time.Since(d.epoch)
	ctx, span := d.tracer.Start(ctx, h.Name, r)
	effects, failed := d.Run(ctx, called, r, turn)
	end := time.Since(d.epoch)
	span.End(failed)
	d.series[h].Seconds.Observe(float64(end-start) / 1e9)
	return effects, end, failed
}

func (d *Dispatcher) succeed(t *Task, h *topology.Handler, ended time.Duration) {
	t.Finished = true
	d.series[h].Handled.Inc()
	if stamp := t.Record.Timestamp; !stamp.IsZero() {
		d.Metrics.Delay.Observe(float64(max(0, d.wallMicros(ended)-stamp.UnixMicro())) / 1e6)
	}
	if h.Breaker != nil && h.Breaker.Succeed() {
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

func (d *Dispatcher) skip(t *Task) Outcome {
	t.Finished = true
	d.Metrics.Ignored.Inc()
	return Outcome{}
}

// foreign reports whether a replay, a retry or a dead letter is another group's.
// All groups on a topic share its retry and dead-letter topics.
func (d *Dispatcher) foreign(r *record.Record) bool {
	header := deadletter.GroupHeader
	if d.Listener.Parent == "" {
		header = deadletter.ForGroupHeader
	}
	group := r.Header(header)
	return group != nil && string(group) != d.group
}
