package sqldb

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// result is how a transaction has ended.
type result string

const (
	committed  result = "committed"
	rolledBack result = "rolled_back"
	conflict   result = "conflict"
	outage     result = "outage"
	refused    result = "refused"
)

type metrics struct {
	transactions map[result]prometheus.Counter
	wait         prometheus.Histogram
	pruned       prometheus.Counter
	outboxDelay  *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer, db *DB) metrics {
	registry.MustRegister(collectors.NewDBStatsCollector(db.Pool, "headwater"))
	with := promauto.With(prometheus.WrapRegistererWithPrefix("headwater_database_", registry))
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "up", Help: "0 from the failure that showed an outage until the database answers again."}, func() float64 {
		if db.Down() {
			return 0
		}
		return 1
	})
	m := metrics{
		transactions: map[result]prometheus.Counter{},
		wait: with.NewHistogram(prometheus.HistogramOpts{
			Name: "wait_seconds", Help: "Time that a handler waited for a connection.", Buckets: prometheus.ExponentialBuckets(0.0001, 4, 11)}),
		pruned:      with.NewCounter(prometheus.CounterOpts{Name: "pruned_rows_total", Help: "Rows deleted from the inbox."}),
		outboxDelay: with.NewGaugeVec(prometheus.GaugeOpts{Name: "outbox_delay_seconds", Help: "Age of the next record in an outbox."}, []string{"relay"}),
	}
	transactions := with.NewCounterVec(prometheus.CounterOpts{Name: "transactions_total", Help: "Transactions of handlers, retries and dead letters."}, []string{"result"})
	for _, r := range []result{committed, rolledBack, conflict, outage, refused} {
		m.transactions[r] = transactions.WithLabelValues(string(r))
	}
	return m
}
