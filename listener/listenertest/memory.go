package listenertest

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// Kafka's default limit, and the room that a dead-letter topic has beyond it.
const (
	maxRecordBytes = 1_048_588
	deadLetterRoom = 64 << 10
)

// memory stands in for Kafka and the engine. Handlers run on the goroutine that
// settles it. The lock is not held meanwhile, so they can send and wait for replies.
type memory struct {
	rig *topology.Rig

	mu sync.Mutex
	// logs are by declared name. Before the app runs, they only collect.
	logs     map[string]*log
	byTopic  map[*record.Topic]*log
	env      *topology.Environment
	readers  []*reader
	clock    clock.Clock
	lifetime context.Context
}

type log struct {
	name    string
	topic   record.Topic
	records []*record.Record
}

func newMemory(rig *topology.Rig) *memory {
	m := &memory{rig: rig, clock: rig.Clock, logs: map[string]*log{}, byTopic: map[*record.Topic]*log{}}
	rig.Sender = m
	return m
}

// log needs the lock.
func (m *memory) log(name string, maxBytes int) *log {
	l := m.logs[name]
	if l == nil {
		l = &log{name: name}
		l.topic.Learn(record.Facts{Partitions: 1, MaxBytes: maxBytes})
		m.logs[name], m.byTopic[&l.topic] = l, l
	}
	if l.topic.Name == "" && m.env != nil {
		l.topic.Name = m.env.FullName(name)
	}
	return l
}

// append needs the lock.
func (m *memory) append(l *log, r record.Record) {
	r.Topic, r.Offset = l.topic.Name, int64(len(l.records))
	l.records = append(l.records, &r)
	for _, reader := range m.readers {
		reader.offer(l.name, &r)
	}
}

// store needs the lock.
func (m *memory) store(outs []*record.Out) {
	for _, out := range outs {
		m.append(m.byTopic[out.Topic], record.Record{Timestamp: m.clock.Now(), Key: out.Key, Value: out.Value, Headers: out.Headers})
	}
}

func (m *memory) run(ctx context.Context, a *App, started func()) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	m.mu.Lock()
	m.env, m.lifetime = a.env, ctx
	var readers []*reader
	for _, l := range a.listeners {
		readers = append(readers, m.newReader(l))
	}
	m.mu.Unlock()
	for _, r := range readers {
		if err := r.announce(ctx, "OnAssigned", r.Listener.Hooks.Assigned); err != nil {
			return err
		}
		defer r.WatchIdle(ctx, r.activeAt, fail)()
	}
	m.open(readers)
	started()

	<-ctx.Done()
	err := context.Cause(ctx)
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	for _, r := range readers {
		err = errors.Join(err, r.announce(context.WithoutCancel(ctx), "OnRevoked", r.Listener.Hooks.Revoked))
	}
	return err
}

// open lets the readers see what start hooks have sent, and all that follows.
func (m *memory) open(readers []*reader) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readers = readers
	for name := range m.logs {
		l := m.log(name, maxRecordBytes)
		early := l.records
		l.records = nil
		for _, r := range early {
			m.append(l, *r)
		}
	}
	for _, r := range readers {
		if r.Listener.Positioned != nil {
			r.Listener.Positioned()
		}
	}
}

// Send implements topology.Sender.
func (m *memory) Send(ctx context.Context, topic string, outs []*record.Out) (err error) {
	m.mu.Lock()
	for _, out := range outs {
		out.Topic = &m.log(topic, maxRecordBytes).topic
		err = errors.Join(err, out.Check())
	}
	if err == nil {
		m.store(outs)
	}
	m.mu.Unlock()
	return errors.Join(err, m.settle(ctx))
}

func (m *memory) write(_ context.Context, topic string, r record.Record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.log(topic, maxRecordBytes)
	if err := (&record.Out{Topic: &l.topic, Key: r.Key, Value: r.Value, Headers: r.Headers}).Check(); err != nil {
		return err
	}
	m.append(l, r)
	return nil
}

func (m *memory) read(_ context.Context, topic string) ([]*record.Record, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if l := m.logs[topic]; l != nil {
		return slices.Clone(l.records), nil
	}
	return nil, nil
}

func (m *memory) settle(context.Context) error {
	for m.turn() {
	}
	return nil
}

// turn runs one handler, if any can run.
func (m *memory) turn() bool {
	m.mu.Lock()
	i := slices.IndexFunc(m.readers, func(r *reader) bool { return r.scheduler.Ready() && !r.Listener.Switch.Paused() })
	if i < 0 || m.lifetime.Err() != nil {
		m.mu.Unlock()
		return false
	}
	attempt := m.readers[i].take()
	m.mu.Unlock()
	attempt()
	return true
}
