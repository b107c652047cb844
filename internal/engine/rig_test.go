package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/bubble"
	"github.com/headwater/headwater/internal/testkit/memory"
)

// rig runs an engine on the client in memory, with hooks for what a real one can do wrong. It is
// for a synctest bubble, where Sleep and Wait are exact and take no time.
type rig struct {
	*memory.Cluster
	*Engine
	t        *testing.T
	group    kafka.RebalanceListener
	stop     func() error
	settings Settings
	logs     *observer.ObservedLogs

	// batch, unless nil, stands in for the handler.
	batch *plan.Batch
	// admin, unless nil, stands in for the cluster's.
	admin kafka.Admin
	// before, unless nil, comes before each write, and an error replaces it. after follows it.
	before, after func(ctx context.Context, outs []*record.Out, timeout time.Duration) error
	// mu guards the rest.
	mu      sync.Mutex
	started map[string]bool
	// polled, unless nil, may change what a poll returns.
	polled func([]kafka.Batch)
	calls  []string
}

func newRig(t *testing.T) *rig {
	return &rig{Cluster: memory.New(time.Now), t: t, started: map[string]bool{}, settings: Settings{
		TransactionTimeout: 2 * time.Second, CommitInterval: 100 * time.Millisecond, ShutdownTimeout: 10 * time.Second,
		Workers: 4, MaxInFlightBytes: 64 << 20, Clock: clock.Real{},
	}}
}

// start runs a listener, by default on the topics a and b, which emits to out.
func (r *rig) start(l plan.Listener, handler func(context.Context, *record.Record) error) {
	h := &plan.Handler{Name: "h", Batch: r.batch, Retry: plan.Retry{Attempts: -1}.Filled(), Handle: func(ctx context.Context, rec *record.Record) error {
		r.mu.Lock()
		r.calls = append(r.calls, string(rec.Value))
		r.mu.Unlock()
		return handler(ctx, rec)
	}}
	if l.Group, l.Outputs, l.Switch = "g", []string{"out"}, new(plan.Switch); l.Topics == nil {
		l.Topics = []string{"a", "b"}
	}
	l.Router = plan.Router{Fallback: h, Handlers: []*plan.Handler{h}}
	for range l.Stores {
		l.Codecs = append(l.Codecs, new(plan.Codec))
	}
	clusters, err := r.prepare(&l)
	if err != nil {
		r.t.Fatal(err)
	}
	var core zapcore.Core
	core, r.logs = observer.New(zap.InfoLevel)
	r.Engine = New(&l, clusters, r.settings, Telemetry{Log: zap.New(core), Registry: prometheus.NewRegistry()})
	ctx, cancel := context.WithCancel(r.t.Context())
	ended := make(chan error, 1)
	go func(e *Engine) { ended <- e.Run(ctx) }(r.Engine)
	stop := sync.OnceValue(func() error { cancel(); return <-ended })
	r.stop = stop
	r.t.Cleanup(func() { _ = stop() })
	synctest.Wait()
}

func (r *rig) prepare(l *plan.Listener) (*cluster.Set, error) {
	clusters := &cluster.Set{Settings: func(string) (cluster.Settings, error) {
		return cluster.Settings{Client: r, Config: kafka.Config{Log: zap.NewNop()}, CreateTopics: true}, nil
	}}
	return clusters, errors.Join(clusters.DeclareListener(l), clusters.Prepare(r.t.Context()))
}

func (r *rig) send(topic, key string, values ...string) {
	for _, value := range values {
		if err := r.Append(record.Record{TopicPartition: record.TopicPartition{Topic: topic}, Key: []byte(key), Value: []byte(value)}); err != nil {
			r.t.Fatal(err)
		}
	}
	synctest.Wait()
}

func (r *rig) wait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) wantCalls(want ...string) {
	r.t.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(r.calls, want) {
		r.t.Fatalf("the handler got %q, want %q", r.calls, want)
	}
}

func (r *rig) wantCommit(topic string, want int64) {
	r.t.Helper()
	if commits, _ := r.Commits(r.t.Context(), "g", nil); commits[record.TopicPartition{Topic: topic}] != want {
		r.t.Fatalf("the commits are %v, want %s at %d", commits, topic, want)
	}
}

func (r *rig) wantOut(want int) {
	r.t.Helper()
	if got := len(r.Records("out")); got != want {
		r.t.Fatalf("%d records were emitted, want %d", got, want)
	}
}

var partitionA = []record.TopicPartition{{Topic: "a"}}

func emits(bytes int) func(context.Context, *record.Record) error {
	return func(ctx context.Context, _ *record.Record) error {
		return call.From(ctx).Emit("out", &record.Out{Value: make([]byte, bytes)})
	}
}

func (r *rig) write(ctx context.Context, outs []*record.Out, timeout time.Duration, write func() error) (err error) {
	if r.before != nil && len(outs) > 0 {
		err = r.before(ctx, outs, timeout)
	}
	if err == nil {
		err = write()
	}
	if err == nil && r.after != nil && len(outs) > 0 {
		err = r.after(ctx, outs, timeout)
	}
	return err
}

func (r *rig) NewAdmin(c kafka.Config) (kafka.Admin, error) {
	if r.admin != nil {
		return r.admin, nil
	}
	return r.Cluster.NewAdmin(c)
}

func (r *rig) NewMember(c kafka.Config, g kafka.Group, l kafka.RebalanceListener) (kafka.Member, error) {
	r.group = l
	m, err := r.Cluster.NewMember(c, g, l)
	return rigMember{m, r}, err
}

func (r *rig) NewProducer(c kafka.Config, o kafka.ProducerOptions) (kafka.Producer, error) {
	p, err := r.Cluster.NewProducer(c, o)
	return rigProducer{p, r}, err
}

type rigMember struct {
	kafka.Member
	rig *rig
}

func (m rigMember) Resume(id record.TopicPartition, at kafka.Position) {
	m.note(id, true)
	m.Member.Resume(id, at)
}

func (m rigMember) Pause(id record.TopicPartition) {
	m.note(id, false)
	m.Member.Pause(id)
}

func (m rigMember) note(id record.TopicPartition, started bool) {
	m.rig.mu.Lock()
	defer m.rig.mu.Unlock()
	m.rig.started[id.Topic] = started
}

func (m rigMember) Poll(ctx context.Context, limit int) ([]kafka.Batch, error) {
	batches, err := m.Member.Poll(ctx, limit)
	m.rig.mu.Lock()
	defer m.rig.mu.Unlock()
	if m.rig.polled != nil && len(batches) > 0 {
		m.rig.polled(batches)
		m.rig.polled = nil
	}
	return batches, err
}

func (m rigMember) NewTransactor(ctx context.Context, id string, o kafka.ProducerOptions) (kafka.Transactor, error) {
	x, err := m.Member.NewTransactor(ctx, id, o)
	return rigTransactor{x, m.rig, o.Timeout}, err
}

type rigTransactor struct {
	kafka.Transactor
	rig     *rig
	timeout time.Duration
}

func (x rigTransactor) Commit(ctx context.Context, outs []*record.Out, p kafka.Positions) error {
	return x.rig.write(ctx, outs, x.timeout, func() error { return x.Transactor.Commit(ctx, outs, p) })
}

type rigProducer struct {
	kafka.Producer
	rig *rig
}

func (p rigProducer) Send(ctx context.Context, outs []*record.Out) error {
	return p.rig.write(ctx, outs, 0, func() error { return p.Producer.Send(ctx, outs) })
}

func inBubble(t *testing.T, test func(*rig)) {
	bubble.Test(t, func(t *testing.T) { test(newRig(t)) })
}
