// Package metrics defines what a service reports to Prometheus. Label values
// come from the declaration and the assignment, never from records.
//
// It may import record.
package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/headwater/headwater/internal/record"
)

// Listener holds one listener's series.
type Listener struct {
	Ignored     prometheus.Counter
	Late        prometheus.Counter
	Misplaced   prometheus.Counter
	Recalled    prometheus.Counter
	DeadLetters *prometheus.CounterVec // by cause
	Skipped     *prometheus.CounterVec // by cause
	Written     *prometheus.CounterVec // by topic
	Expired     prometheus.Counter
	Rebalances  *prometheus.CounterVec // by event
	Commits     *prometheus.CounterVec // by result
	Restores    prometheus.Histogram
	Restored    prometheus.Counter
	StandbyLag  prometheus.Gauge
	Opened      *prometheus.CounterVec // by start

	errors, retries, opened *prometheus.CounterVec
	calls                   *calls
}

// Handler holds one handler's series.
type Handler struct {
	Errors, Retries, BreakerOpened prometheus.Counter
	calls                          *[shards]Calls
}

// Calls returns the shard of the worker with that number.
func (h Handler) Calls(worker uint32) *Calls { return &h.calls[worker%shards] }

// Snapshot is a listener's state at the time of a scrape.
type Snapshot struct {
	Partitions                   []Partition
	BusyWorkers, Workers         int
	InFlight, InFlightBytes      int
	Retrying, UncommittedEffects int
	// Watermark is nil unless a partition runs in time order.
	Watermark *Watermark
}

// Watermark is the earliest of a listener's, with the records that wait behind all of them.
type Watermark struct {
	// Time is zero until there is one.
	Time          time.Time
	HeldBy        string
	Waiting, Held int
	Spilled       int64
}

// Partition is one assigned partition.
type Partition struct {
	record.TopicPartition
	// Lag is negative while it is unknown.
	Lag             int64
	Loading, Paused bool
	// Parked counts its parked keys, and Blocked is set if it waits for nothing but stuck records.
	Parked  int
	Blocked bool
	// Retained is how many offsets lie between the log's start and the oldest of their records.
	Retained int64
}

// ForListener registers a listener's series. Gauges are read from snapshot at
// each scrape, so a revoked partition leaves none behind.
func ForListener(registry prometheus.Registerer, name string, snapshot func() Snapshot) *Listener {
	registry = prometheus.WrapRegistererWith(prometheus.Labels{"listener": name}, prometheus.WrapRegistererWithPrefix("headwater_", registry))
	calls := &calls{byHandler: map[string]*[shards]Calls{}}
	registry.MustRegister(gauges(snapshot), calls)
	with := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return with.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	// Known label values start at 0, so that rate() sees their first increase.
	counters := func(name, help, label string, values ...string) *prometheus.CounterVec {
		vec := with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
		for _, v := range values {
			vec.WithLabelValues(v)
		}
		return vec
	}
	restores := prometheus.HistogramOpts{Name: "restore_seconds", Help: "Time to restore one partition's state.", Buckets: prometheus.ExponentialBuckets(0.004, 4, bounds)}
	return &Listener{
		calls:   calls,
		errors:  counters("handler_errors_total", "Attempts that failed.", "handler"),
		retries: counters("retries_total", "Attempts scheduled after a failure.", "handler"),
		opened:  counters("breaker_opened_total", "Times that a circuit breaker opened.", "handler"),
		Ignored: counter("records_ignored_total", "Records skipped: of other types, filtered, or meant for another group."),
		DeadLetters: counters("dead_letters_total", "Records sent to a dead-letter topic.", "cause",
			"HandlerError", "Panic", "Timeout", "Permanent", "Undecodable", "Unroutable", "Late"),
		Skipped:    counters("records_skipped_total", "Records that a broadcast listener failed, and skipped.", "cause"),
		Late:       counter("records_late_total", "Records that came behind the watermark, or missed a window because it had closed."),
		Recalled:   counter("records_recalled_total", "Records that the database had already, whose emits were taken from its inbox."),
		Misplaced:  counter("records_misplaced_total", "Records whose key has another partition in the listener's other topics."),
		Written:    counters("records_written_total", "Emits, state changes, retries and dead letters that Kafka has stored. Each change counts, even if a later one in its transaction replaces it.", "topic"),
		Expired:    counter("offsets_expired_total", "Offsets that retention deleted before they were read."),
		Rebalances: counters("rebalances_total", "Changes to this replica's assignment.", "event", "assigned", "revoked", "lost"),
		Commits:    counters("commits_total", "Commits and transactions. Rebalancing is normal while partitions move. After an unknown outcome, state is restored from Kafka.", "result", "ok", "rebalancing", "failed", "unknown"),
		Restores:   with.NewHistogram(restores),
		Restored:   counter("restored_entries_total", "State entries restored from the changelog."),
		StandbyLag: with.NewGauge(prometheus.GaugeOpts{Name: "standby_lag_offsets", Help: "Offsets of the changelog that the copies of other replicas' partitions lack."}),
		Opened:     counters("state_directories_opened_total", "Partitions whose state on disk was reused (warm) or rebuilt (cold).", "start", "warm", "cold"),
	}
}

// Handler returns the series of the handler with that name.
func (l *Listener) Handler(name string) Handler {
	return Handler{l.errors.WithLabelValues(name), l.retries.WithLabelValues(name),
		l.opened.WithLabelValues(name), l.calls.of(name)}
}

var (
	lag       = prometheus.NewDesc("lag", "Offsets between the commit and the end of an assigned partition, refreshed every 2 s.", []string{"topic", "partition"}, nil)
	assigned  = prometheus.NewDesc("partitions", "Assigned partitions. A blocked one is full of stuck records that cannot be parked, or is held by a misplaced one.", []string{"state"}, nil)
	busy      = prometheus.NewDesc("workers_busy", "Handlers running.", nil, nil)
	workers   = prometheus.NewDesc("workers", "Handlers that may run at once.", nil, nil)
	records   = prometheus.NewDesc("in_flight_records", "Records polled and not finished.", nil, nil)
	bytes     = prometheus.NewDesc("in_flight_bytes", "Size of the records polled and not finished.", nil, nil)
	retrying  = prometheus.NewDesc("retrying_records", "Records waiting for their next attempt, a circuit breaker or a rate limit.", nil, nil)
	effects   = prometheus.NewDesc("uncommitted_effects", "Emits, state changes and dead letters not yet stored.", nil, nil)
	parked    = prometheus.NewDesc("parked_keys", "Stuck keys whose records are left in Kafka.", []string{"topic", "partition"}, nil)
	margin    = prometheus.NewDesc("parked_retention_margin", "Offsets that retention can delete before it reaches a parked key's records.", []string{"topic", "partition"}, nil)
	watermark = prometheus.NewDesc("watermark_seconds", "The earliest watermark, in Unix time, or 0 until there is one.", []string{"held_by"}, nil)
	waiting   = prometheus.NewDesc("waiting_records", "Records that are read, and wait for their turn in time order.", nil, nil)
	waitingIn = prometheus.NewDesc("waiting_bytes", "Size of the records that wait for their turn in time order.", []string{"in"}, nil)
	allGauges = []*prometheus.Desc{watermark, waiting, waitingIn, parked, margin, lag, assigned, busy, workers, records, bytes, retrying, effects}
)

type gauges func() Snapshot

func (gauges) Describe(descs chan<- *prometheus.Desc) {
	for _, d := range allGauges {
		descs <- d
	}
}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(d *prometheus.Desc, value int64, labels ...string) {
		metrics <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, float64(value), labels...)
	}
	s := g()
	if w := s.Watermark; w != nil {
		metrics <- prometheus.MustNewConstMetric(watermark, prometheus.GaugeValue, float64(max(0, w.Time.UnixMilli()))/1000, w.HeldBy)
		gauge(waiting, int64(w.Waiting))
		gauge(waitingIn, int64(w.Held), "memory")
		gauge(waitingIn, w.Spilled, "files")
	}
	states := map[string]int64{"loading": 0, "blocked": 0, "paused": 0, "running": 0}
	for _, p := range s.Partitions {
		switch {
		case p.Loading:
			states["loading"]++
		case p.Blocked:
			states["blocked"]++
		case p.Paused:
			states["paused"]++
		default:
			states["running"]++
		}
		gauge(parked, int64(p.Parked), p.Topic, strconv.Itoa(int(p.Partition)))
		if p.Parked > 0 {
			gauge(margin, p.Retained, p.Topic, strconv.Itoa(int(p.Partition)))
		}
		if p.Lag >= 0 {
			gauge(lag, p.Lag, p.Topic, strconv.Itoa(int(p.Partition)))
		}
	}
	for state, n := range states {
		gauge(assigned, n, state)
	}
	for d, n := range map[*prometheus.Desc]int{
		busy: s.BusyWorkers, workers: s.Workers, records: s.InFlight, bytes: s.InFlightBytes,
		retrying: s.Retrying, effects: s.UncommittedEffects,
	} {
		gauge(d, int64(n))
	}
}
