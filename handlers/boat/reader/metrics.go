package reader

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/headwater/headwater/handlers/boat/nmea"
)

var (
	goodLines = prometheus.NewDesc("boat_sentences_total", "Good sentences, by what they gave.", []string{"result"}, nil)
	badLines  = prometheus.NewDesc("boat_bad_sentences_total", "Lines that were skipped, by cause.", []string{"cause"}, nil)
	connected = prometheus.NewDesc("boat_feed_connected", "1 while there is a connection to the feed.", nil, nil)
)

// metrics shows the counts to Prometheus.
type metrics struct{ counts *Counts }

func (m metrics) Describe(to chan<- *prometheus.Desc) { prometheus.DescribeByCollect(m, to) }

func (m metrics) Collect(to chan<- prometheus.Metric) {
	t := m.counts.Totals()
	for result, n := range map[string]int{"wind": t.ApparentWind + t.TrueWind, "speed": t.Speed, "gps": t.GPS, "void": t.Void, "ignored": t.Ignored} {
		to <- prometheus.MustNewConstMetric(goodLines, prometheus.CounterValue, float64(n), result)
	}
	for _, fault := range nmea.Faults() {
		to <- prometheus.MustNewConstMetric(badLines, prometheus.CounterValue, float64(t.Bad[fault]), string(fault))
	}
	up := 0.0
	if m.counts.connected.Load() {
		up = 1
	}
	to <- prometheus.MustNewConstMetric(connected, prometheus.GaugeValue, up)
}
