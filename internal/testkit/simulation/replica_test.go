//go:build synctests

package simulation

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/engine"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/kafka/franz"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/state/table"
)

// replica is one run of the service.
type replica struct {
	name string
	link *link
	// stop is SIGTERM. After crash nothing more of it reaches the broker.
	stop, crash context.CancelFunc
}

func (h *history) join() {
	h.started++
	r := &replica{name: fmt.Sprint("replica", h.started), link: &link{network: &h.network, traps: map[kmsg.Key]func(){}}}
	h.note("%s joins", r.name)
	h.replicas = append(h.replicas, r)
	service, err := h.declare()
	h.must(err)
	listeners, log := service.Listeners, h.logger(r)
	clusters := &cluster.Set{Settings: func(string) (cluster.Settings, error) {
		return cluster.Settings{Client: franz.Client{Dial: r.link.dial}, CreateTopics: true, Partitions: partitions, Config: kafka.Config{
			Brokers: []string{"localhost:9092"}, Log: log,
			Properties: map[string]string{
				"client.id": r.name, "compression.type": "none", "max.poll.interval.ms": "30000",
				// Idle traffic is most of a history's cost.
				"fetch.wait.max.ms": "1000", "heartbeat.interval.ms": "500",
			},
		}}, nil
	}}
	var running context.Context
	r.link.life, r.crash = context.WithCancel(context.Background())
	running, r.stop = context.WithCancel(context.Background())
	settings := engine.Settings{
		KIP848: h.mode.has(kip848), SessionTimeout: sessionTimeout, TransactionTimeout: transactionTimeout, CommitInterval: 200 * time.Millisecond,
		ShutdownTimeout: 5 * time.Second, Workers: 4, MaxInFlightBytes: map[bool]int{false: 1 << 20, true: 3 << 10}[h.mode.has(tight)], Clock: clock.Real{},
		Standby: h.mode.has(standbys), WarmUp: 10 * time.Second,
	}
	if h.mode.has(timed) {
		// The limit also holds for one record's writes. A timer and an expiry make a dozen, and each counts with a batch's framing.
		settings.MaxInFlightBytes *= 2
	}
	if slices.ContainsFunc(listeners, func(l *plan.Listener) bool { return l.Disk != nil }) {
		settings.StateDir, settings.StateCacheBytes = h.t.TempDir(), 1<<20
	}
	var runs []func(context.Context) error
	for _, t := range service.Tables {
		h.must(clusters.DeclareTable(t))
		runs = append(runs, table.New(t, clusters, table.Settings{Log: log, Clock: clock.Real{}}).Run)
	}
	for _, l := range listeners {
		if l.Transactional {
			l.Inbox = h.database
		}
		h.must(clusters.DeclareListener(l))
		runs = append(runs, engine.New(l, clusters, settings, engine.Telemetry{Log: log, Registry: unregistered{}}).Run)
	}
	h.running.Go(func() {
		defer r.crash()
		defer clusters.Close()
		err := clusters.Prepare(running)
		if err == nil {
			all, ctx := errgroup.WithContext(running)
			for _, run := range runs {
				all.Go(func() error { return run(ctx) })
			}
			err = all.Wait()
		}
		if h.note("%s exits: %v", r.name, err); running.Err() == nil {
			h.fail("%s has stopped by itself: %v", r.name, err)
		}
	})
}

func (h *history) logger(r *replica) *zap.Logger {
	level := zap.InfoLevel
	if *verbose {
		level = zap.DebugLevel
	}
	encoder := zapcore.NewConsoleEncoder(zapcore.EncoderConfig{NameKey: "name", MessageKey: "message", EncodeDuration: zapcore.StringDurationEncoder})
	return zap.New(zapcore.NewCore(encoder, zapcore.AddSync(h), level)).Named(r.name)
}

func (h *history) stopAll() {
	for _, r := range h.replicas {
		r.stop()
	}
	h.running.Wait()
	// What a replica has abandoned would end with its process. Here it must end by itself.
	time.Sleep(time.Minute)
}

// unregistered saves the time of checking metrics that no one reads.
type unregistered struct{ prometheus.Registerer }

func (unregistered) Register(prometheus.Collector) error { return nil }
