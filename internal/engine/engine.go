package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/client"
	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/dispatch"
	"github.com/headwater/headwater/internal/engine/scheduler"
	"github.com/headwater/headwater/internal/handle/call"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/observe/metrics"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/shelf"
	"github.com/headwater/headwater/internal/store/changelog"
	"github.com/headwater/headwater/internal/topology"
)

// Settings are the same for all listeners of an app.
type Settings struct {
	KIP848             bool
	SessionTimeout     time.Duration
	TransactionTimeout time.Duration
	CommitInterval     time.Duration
	ShutdownTimeout    time.Duration
	Workers            int
	// MaxInFlightBytes bounds the records taken in, and again their effects.
	MaxInFlightBytes int
	StateDir         string
	StateCacheBytes  int
	Clock            clock.Clock
}

// Engine runs one listener.
type Engine struct {
	settings Settings
	listener *topology.Listener
	clusters *cluster.Set
	// cluster is the one that the listener reads from.
	cluster    *cluster.Cluster
	client     client.Config
	group      string
	log        *zap.Logger
	metrics    *metrics.Listener
	dispatcher *dispatch.Dispatcher
	// exits maps the full names of the retry and dead-letter topics to *record.Topic.
	exits     sync.Map
	oversized oversizedLetters

	// Set by Run before the goroutines that use them start.
	member   *client.Member
	restorer *changelog.Restorer
	// disk is nil for state in memory.
	disk shelf.Disk
	// background is the context of the goroutines in helpers.
	background context.Context
	helpers    sync.WaitGroup
	// halt begins the shutdown, with the cause if it is a failure.
	halt context.CancelCauseFunc

	poller poller

	// attention tells the poller that a partition wants starting or pausing.
	attention atomic.Bool
	// progress wakes the poller from await, and commitNow the committer.
	progress, commitNow signal
	// flush asks the committer for positions ahead of the interval.
	flush atomic.Bool
	// committing is held for the length of a transaction.
	committing chan struct{}

	// subscription holds topics for the poller to subscribe to.
	subscription atomic.Pointer[[]string]
	// astray tells the poller since when the coordinator has seen its partitions otherwise.
	astray atomic.Pointer[time.Time]

	// positioned is set once the first partitions know where they start.
	joined, positioned, stopping atomic.Bool
	pollPulse, commitPulse       pulse

	mu         sync.Mutex
	partitions map[record.TopicPartition]*partition
	scheduler  scheduler.Scheduler[*task]
	pool       pool
	// inFlight totals that of all partitions. There are no more spare tasks than its peak.
	inFlight int
	spare    *task
	// effects and effectBytes total the outboxes of all partitions.
	effects, effectBytes int
	// awaited is what the poller is waiting for, if anything.
	awaited       func() bool
	stoppingSince time.Time
	// lastActive is when a record last finished, if there is an idle hook.
	lastActive time.Time
}

// Telemetry is where a listener reports to.
type Telemetry struct {
	Log      *zap.Logger
	Registry prometheus.Registerer
	// Traces is nil for no spans.
	Traces trace.TracerProvider
}

// New prepares a listener whose topics are declared on the clusters.
func New(l *topology.Listener, clusters *cluster.Set, s Settings, t Telemetry) *Engine {
	c := clusters.Of(l.Home())
	s.Workers = cmp.Or(l.Workers, s.Workers)
	if l.Positioned != nil {
		// It stops last, and has nothing to save.
		s.ShutdownTimeout /= 25
	}
	e := &Engine{
		settings:   s,
		listener:   l,
		clusters:   clusters,
		cluster:    c,
		client:     c.Client,
		group:      c.Prefix + l.Group,
		log:        t.Log.With(zap.String("listener", l.Group)),
		progress:   make(signal, 1),
		commitNow:  make(signal, 1),
		committing: make(chan struct{}, 1),
		partitions: map[record.TopicPartition]*partition{},
	}
	e.client.Log = e.log
	e.oversized.config = e.client
	e.pool.work.L = &e.mu
	e.metrics = metrics.ForListener(t.Registry, l.Group, e.snapshot)
	if l.Broadcast {
		e.group += "-" + strings.ToLower(rand.Text())
	}
	scope := call.Scope{Listener: l, Topics: map[string]*record.Topic{}, MaxEffectBytes: s.MaxInFlightBytes, Log: e.log, Clock: s.Clock}
	for _, name := range l.Outputs {
		scope.Topics[name] = clusters.Topic(name)
	}
	if len(l.Stores) > 0 {
		scope.Changelog = clusters.Topic(l.Changelog())
	}
	e.dispatcher = dispatch.New(dispatch.Config{
		Scope: scope, Prefix: c.Prefix, Metrics: e.metrics, Traces: t.Traces, Exit: e.exit, WriteOversized: e.oversized.write,
	})
	l.Switch.Watch(func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.wakeWorker()
	})
	return e
}

// Shares of the shutdown timeout, counted from its start. A revoke has the same
// first two. The rest is for stopping what the handlers depend on.
const (
	handlersShare = 0.6
	commitShare   = 0.75
	closeShare    = 0.85
)

func share(of time.Duration, share float64) time.Duration { return time.Duration(float64(of) * share) }

// Run consumes until ctx ends or the listener cannot go on; then it drains and
// leaves the group. It returns within the shutdown timeout, abandoning whatever
// hangs, and its error says what failed or was left for the next owner to repeat.
func (e *Engine) Run(ctx context.Context) error {
	for _, topic := range append([]string{e.listener.Home()}, e.listener.Outputs...) {
		if e.clusters.Of(topic).Prepared(ctx) != nil {
			// Whoever prepares the clusters reports why that failed.
			return nil
		}
	}
	running, halt := context.WithCancelCause(context.WithoutCancel(ctx))
	e.halt = halt
	defer halt(nil)
	defer context.AfterFunc(ctx, func() { halt(nil) })()

	drained, closed := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(closed)
		e.consume(running, drained)
	}()

	<-running.Done()
	limit := time.After(share(e.settings.ShutdownTimeout, closeShare))
	e.haltAll()
	var err error
	select {
	case err = <-drained:
		// Leaving only saves the others a wait, so it is not worth a long one.
		select {
		case <-closed:
		case <-limit:
		case <-time.After(5 * time.Second):
		}
	case <-limit:
		err = errors.New("the shutdown timeout passed before the last commit")
	}
	if e.listener.Positioned != nil {
		err = nil
	}
	if cause := context.Cause(running); cause != context.Canceled { //nolint:errorlint // A hook's own error may wrap that one.
		err = client.Explain(cause)
	}
	if err != nil {
		return fmt.Errorf("listener %s: %w", e.listener.Group, err)
	}
	return nil
}

// consume is the poller's goroutine. It starts the others and outlives them.
func (e *Engine) consume(running context.Context, drained chan<- error) {
	var stopHelpers context.CancelFunc
	e.background, stopHelpers = context.WithCancel(context.WithoutCancel(running))
	defer stopHelpers()
	err := e.openDisk()
	if err == nil {
		err = e.connect()
	}
	if err != nil {
		e.closeDisk()
		e.halt(err)
		drained <- nil
		return
	}
	for range e.settings.Workers {
		e.pool.workers.Go(e.work)
	}

	stopIdle := e.dispatcher.WatchIdle(running, e.activeAt, e.halt)

	for running.Err() == nil {
		e.pollOnce()
	}
	err = e.drainAll()
	stopIdle()
	drained <- err

	stopHelpers()
	e.dismissWorkers()
	e.helpers.Wait()
	e.closeDisk()
	if err := e.member.Close(); err != nil {
		e.log.Warn("leaving the group", zap.Error(err))
	}
	e.forgetGroup()
	e.log.Info("stopped")
	if e.snapshot().BusyWorkers == 0 {
		e.pool.workers.Wait()
	}
	e.oversized.close()
}

// signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// pause waits for d and reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
