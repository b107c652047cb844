package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/ops/metrics"
	"github.com/headwater/headwater/internal/ops/peer"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
	"github.com/headwater/headwater/internal/wait"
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
	// Standby keeps a copy of the state of the others' partitions. WarmUp bounds the wait for that before the group is joined.
	Standby bool
	WarmUp  time.Duration
	// Peers may be nil.
	Peers *peer.Peers
}

// Telemetry is where a listener reports to.
type Telemetry struct {
	Log      *zap.Logger
	Registry prometheus.Registerer
	// Traces is nil for no spans.
	Traces trace.TracerProvider
}

// reporter is how each of the engine's parts speaks up.
type reporter struct {
	log     *zap.Logger
	metrics *metrics.Listener
	// fatal reports whether waiting cannot cure an error of Kafka's.
	fatal func(error) bool
	// halt begins the shutdown, with the cause if it is a failure.
	halt context.CancelCauseFunc
}

func (r reporter) expired(in *input, from, to int64) {
	if from < to {
		r.metrics.Expired.Add(float64(to - from))
		r.log.Error("records were deleted by retention before they were handled", fieldsOf(in.ID, zap.Int64("from", from), zap.Int64("to", to))...)
	}
}

// Engine runs one listener.
type Engine struct {
	reporter
	settings Settings
	listener *plan.Listener
	clusters *cluster.Set
	// cluster is the one that the listener reads from.
	cluster *cluster.Cluster
	group   string
	// running ends with halt.
	running context.Context

	set        *partitions
	topics     *source.Topics
	assignment *assignment
	dispatcher *process.Dispatcher
	owners     *owners
	// member is set before any partition is assigned. seeking is held for the length of a seek.
	member  atomic.Pointer[kafka.Member]
	seeking wait.Semaphore
	// oversized writes the dead letters that their topic may well refuse.
	oversized *cluster.Producer

	// polling has one for each fetcher.
	polling    []wait.Watchdog
	committing wait.Watchdog
	// positioned is set once the first partitions know where they start.
	positioned atomic.Bool
	// warming is set while the replica waits for its standbys.
	warming atomic.Bool
	// missing, unless nil, names the topics that have gone.
	missing atomic.Pointer[error]

	// matched is set if the engine runs another for a pattern's topics. rematch has it list those again.
	matched   atomic.Pointer[Engine]
	rematch   wait.Interrupt
	telemetry Telemetry
}

// New prepares a listener whose topics are declared on the clusters.
func New(l *plan.Listener, clusters *cluster.Set, s Settings, t Telemetry) *Engine {
	var e *Engine
	e = newEngine(l, clusters, s, t, metrics.ForListener(t.Registry, l.Group, func() metrics.Snapshot { return e.current().snapshot() }))
	l.Switch.Watch(func() { e.current().set.pool.wake() })
	return e
}

func newEngine(l *plan.Listener, clusters *cluster.Set, s Settings, t Telemetry, m *metrics.Listener) *Engine {
	c := clusters.Of(l.Home())
	if s.Workers = cmp.Or(l.Workers, s.Workers); l.Positioned != nil {
		// It stops last, and has nothing to save.
		s.ShutdownTimeout /= 25
	}
	var joined []string
	if l.Joined() {
		for _, name := range l.Topics {
			joined = append(joined, clusters.Topic(name).Name)
		}
	}
	e := &Engine{settings: s, telemetry: t, listener: l, clusters: clusters, cluster: c, group: c.Prefix + l.Group, set: newPartitions(l, joined, s)}
	if l.Broadcast {
		e.group += "-" + strings.ToLower(rand.Text())
	}
	e.fatal, e.polling, e.seeking = c.Config.Fatal, make([]wait.Watchdog, len(e.set.steer)), make(wait.Semaphore, 1)
	e.running, e.halt = context.WithCancelCause(context.Background())
	e.log, e.metrics = t.Log.With(zap.String("listener", l.Group)), m
	e.topics = source.NewTopics(l, clusters, e.log)
	e.oversized = c.NewProducer(e.log, kafka.ProducerOptions{Timeout: 10 * time.Second, CompressHard: true})

	scope := call.Scope{Listener: l, Topics: map[string]*record.Topic{}, MaxEffectBytes: s.MaxInFlightBytes, Log: e.log, Clock: s.Clock, Workers: e.set.pool}
	for _, name := range l.Outputs {
		scope.Topics[name] = clusters.Topic(name)
	}
	if l.Shared {
		scope.Workers = nil
	}
	if len(l.Stores) > 0 && !followsPattern(l) {
		scope.Changelog = clusters.Topic(l.Changelog())
	}
	e.dispatcher = process.New(process.Config{
		Scope: scope, Prefix: c.Prefix, Metrics: e.metrics, Traces: t.Traces, Exit: e.topics.Exit, WriteOversized: e.writeOversized,
	})
	e.set.dispatcher = e.dispatcher
	e.assignment = &assignment{
		reporter: e.reporter, set: e.set, hooks: make(wait.Semaphore, 1), forget: e.dispatcher.ForgetPlaces,
		// A revoke that outlasts the rebalance would cost all partitions.
		shutdownTimeout: s.ShutdownTimeout, revokeTimeout: min(s.ShutdownTimeout, c.Config.RebalanceTimeout()),
	}
	e.owners = &owners{asking: make(wait.Semaphore, 1), describe: func(ctx context.Context) (map[record.TopicPartition]string, error) {
		return c.Admin.Owners(ctx, e.group)
	}}
	return e
}

// clientID is the one that the group's description shows for this replica.
func (e *Engine) clientID() string { return e.settings.Peers.ClientID(e.cluster.Config.ClientID()) }

// writeOversized tries each form of a dead letter until one is accepted. Only trying tells whether
// one fits once compressed, and a refusal must not fail the commit that all records share.
func (e *Engine) writeOversized(ctx context.Context, forms []*record.Out) (err error) {
	for _, form := range forms {
		if err = e.oversized.Send(ctx, []*record.Out{form}); !errors.Is(err, kafka.ErrTooLarge) {
			break
		}
	}
	return err
}

// Run consumes until ctx ends or the listener cannot go on; then it drains and
// leaves the group. It returns within the shutdown timeout, abandoning whatever
// hangs, and its error says what failed or was left for the next owner to repeat.
func (e *Engine) Run(ctx context.Context) error {
	defer e.halt(nil)
	defer context.AfterFunc(ctx, func() { e.halt(nil) })()
	for _, topic := range append([]string{e.listener.Home()}, e.listener.Outputs...) {
		if e.clusters.Of(topic).Prepared(ctx) != nil {
			// Whoever prepares the clusters reports why that failed.
			return nil
		}
	}
	drained, closed := make(chan error, 1), make(chan struct{})
	go func() {
		defer close(closed)
		if !e.listener.Switch.AwaitStart(e.running) {
			drained <- nil
			return
		}
		consume := e.consume
		if e.listener.Shared {
			consume = e.share
		} else if followsPattern(e.listener) {
			consume = e.followPattern
		}
		if err := consume(drained); err != nil {
			e.halt(err)
			drained <- nil
		}
	}()

	<-e.running.Done()
	limit := time.After(fraction(e.settings.ShutdownTimeout, closeFraction))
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
	if cause := context.Cause(e.running); cause != context.Canceled { //nolint:errorlint // A hook's own error may wrap that one.
		err = kafka.Explain(cause)
	}
	if err != nil {
		return fmt.Errorf("listener %s: %w", e.listener.Group, err)
	}
	return nil
}
