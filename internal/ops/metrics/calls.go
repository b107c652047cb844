package metrics

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// Each record changes the series in this file. In the library's types that is a sixth of a quick
// record's time, since all cores write to one place. So each worker has a shard, and a scrape adds them up.

const (
	shards = 8
	// A histogram's bounds grow fourfold from the first.
	bounds               = 11
	firstTook, firstLate = 100 * time.Microsecond, 4 * time.Millisecond
)

// Calls counts those of one handler, for some of the workers.
type Calls struct {
	handled     atomic.Uint64
	took, delay histogram
	// The next shard is in another cache line.
	_ [64]byte
}

// Attempted notes how long a call took.
func (c *Calls) Attempted(took time.Duration) { c.took.observe(took, firstTook) }

// Handled notes a success.
func (c *Calls) Handled() { c.handled.Add(1) }

// Delayed notes the time from a record's timestamp until its success.
func (c *Calls) Delayed(by time.Duration) { c.delay.observe(by, firstLate) }

type histogram struct {
	counts [bounds + 1]atomic.Uint64
	// seconds are the bits of a float64.
	seconds atomic.Uint64
}

func (h *histogram) observe(d, bound time.Duration) {
	i := 0
	for ; i < bounds && d > bound; i++ {
		bound *= 4
	}
	h.counts[i].Add(1)
	for old := h.seconds.Load(); !h.seconds.CompareAndSwap(old, math.Float64bits(math.Float64frombits(old)+float64(d)/1e9)); {
		old = h.seconds.Load()
	}
}

func sumOf(all []*histogram, bound time.Duration, desc *prometheus.Desc, labels ...string) prometheus.Metric {
	var count uint64
	var seconds float64
	buckets := map[float64]uint64{}
	for i := range bounds + 1 {
		for _, h := range all {
			count += h.counts[i].Load()
		}
		if i < bounds {
			buckets[bound.Seconds()], bound = count, 4*bound
		}
	}
	for _, h := range all {
		seconds += math.Float64frombits(h.seconds.Load())
	}
	return prometheus.MustNewConstHistogram(desc, count, seconds, buckets, labels...)
}

var (
	handledDesc = prometheus.NewDesc("records_handled_total", "Records whose handler succeeded.", []string{"handler"}, nil)
	tookDesc    = prometheus.NewDesc("handler_seconds", "Time of one attempt, decoding included.", []string{"handler"}, nil)
	delayDesc   = prometheus.NewDesc("record_delay_seconds", "Time from a record's timestamp until its handler succeeded.", nil, nil)
)

// calls collects those of a listener's handlers.
type calls struct {
	mu        sync.Mutex
	byHandler map[string]*[shards]Calls
}

func (c *calls) of(handler string) *[shards]Calls {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byHandler[handler] == nil {
		c.byHandler[handler] = new([shards]Calls)
	}
	return c.byHandler[handler]
}

func (*calls) Describe(descs chan<- *prometheus.Desc) {
	descs <- handledDesc
	descs <- tookDesc
	descs <- delayDesc
}

func (c *calls) Collect(metrics chan<- prometheus.Metric) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var delays []*histogram
	for name, all := range c.byHandler {
		var handled uint64
		var took []*histogram
		for i := range all {
			handled, took, delays = handled+all[i].handled.Load(), append(took, &all[i].took), append(delays, &all[i].delay)
		}
		metrics <- prometheus.MustNewConstMetric(handledDesc, prometheus.CounterValue, float64(handled), name)
		metrics <- sumOf(took, firstTook, tookDesc, name)
	}
	metrics <- sumOf(delays, firstLate, delayDesc)
}
