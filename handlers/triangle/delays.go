package triangle

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headwater/headwater/listener"
)

// Delays is how one minute's [Triangle] came about, on the wall clock. It differs from
// run to run, and so has a topic of its own.
type Delays struct {
	Triangle string    `json:"triangle"`
	Start    time.Time `json:"start"`
	// Travel is the seconds from each smoothed vertex's emit to its arrival at the
	// joiner, which include the wait for the smoother's commit.
	Travel []float64 `json:"travel_seconds,omitempty"`
	// Saturation is the seconds from the minute's first arrival to its last.
	Saturation float64 `json:"saturation_seconds"`
	// Closed is when the triangle was emitted.
	Closed time.Time `json:"closed_at"`
}

// emittedAt is the header from which the joiner learns a smoothed vertex's travel time.
func emittedAt(ctx context.Context) listener.Header {
	return listener.Header{Name: "emitted-at", Value: listener.Now(ctx).UTC().AppendFormat(nil, time.RFC3339Nano)}
}

// arrivals times the smoothed vertices of one minute, of which there are at most 15.
type arrivals struct {
	First  time.Time `json:"first"`
	Last   time.Time `json:"last"`
	Travel []float64 `json:"travel"`
}

// plus adds an arrival. Emitted is zero if the record did not say.
func (a arrivals) plus(emitted, now time.Time) arrivals {
	if a.Last = now.UTC(); a.First.IsZero() {
		a.First = a.Last
	}
	if !emitted.IsZero() {
		a.Travel = append(a.Travel, now.Sub(emitted).Seconds())
	}
	return a
}

func (a arrivals) delays(of Triangle, now time.Time) Delays {
	return Delays{of.ID, of.Start, a.Travel, a.Last.Sub(a.First).Seconds(), now.UTC()}
}

// meter has the delays as metrics. Unlike the topic, it counts again what a crash repeats.
type meter struct{ travel, saturation prometheus.Histogram }

func newMeter(r prometheus.Registerer) (meter, error) {
	m := meter{
		travel: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "triangle_travel_seconds", Help: "Time from a smoothed vertex's emit to its arrival at the joiner.",
			Buckets: []float64{0.05, 0.1, 0.2, 0.5, 1, 2, 5, 15, 60},
		}),
		saturation: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "triangle_saturation_seconds", Help: "Time from a minute's first arrival at the joiner to its last.",
			Buckets: []float64{1, 10, 45, 50, 60, 300, 1800, Retention.Seconds()},
		}),
	}
	return m, errors.Join(r.Register(m.travel), r.Register(m.saturation))
}

func (m meter) arrived(emitted, now time.Time) {
	if !emitted.IsZero() {
		m.travel.Observe(now.Sub(emitted).Seconds())
	}
}

func (m meter) closed(d Delays) { m.saturation.Observe(d.Saturation) }
