package triangle

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// joiner makes a triangle of each minute's smoothed vertices. Its key is the triangle.
type joiner struct {
	minutes   state.Windows[minute]
	progress  state.Value[progress]
	reference state.Value[Shape]
	triangles listener.Output[Triangle]
	delays    listener.Output[Delays]
	meter     meter
}

// minute is what has arrived for one window.
type minute struct {
	Sums     [3]sum   `json:"sums"`
	Arrivals arrivals `json:"arrivals"`
}

// progress is the event time that each vertex has passed, or zero before its first record.
type progress [3]time.Time

func newJoiner(minutes state.Windows[minute], passed state.Value[progress], reference state.Value[Shape],
	triangles listener.Output[Triangle], delays listener.Output[Delays], metrics prometheus.Registerer,
) (*joiner, error) {
	m, err := newMeter(metrics)
	return &joiner{minutes, passed, reference, triangles, delays, m}, err
}

func (j *joiner) add(ctx context.Context, r smoothedRecord) error {
	s, vertex, now := r.Smoothed, r.Smoothed.Vertex.index(), listener.Now(ctx)
	err := j.minutes.Update(ctx, func(m minute) minute {
		m.Sums[vertex] = m.Sums[vertex].plus(s.Point, s.Samples)
		m.Arrivals = m.Arrivals.plus(r.Emitted, now)
		return m
	})
	if err != nil {
		return err
	}

	passed, _ := j.progress.Get(ctx)
	if s.Start.Before(passed[vertex]) {
		return fmt.Errorf("%w: vertex %s has already passed %s", state.ErrLate, s.Vertex, passed[vertex].Format(time.RFC3339))
	}
	passed[vertex] = s.Start.UTC().Add(Smoothing)
	j.meter.arrived(r.Emitted, now)
	slowest := slices.MinFunc(passed[:], time.Time.Compare)
	return errors.Join(j.progress.Set(ctx, passed), j.minutes.CloseThrough(ctx, slowest.Truncate(time.Minute)))
}

// emit gets a triangle's minutes in order, whatever closed them. So the first complete
// one is the same in every run.
func (j *joiner) emit(ctx context.Context, w state.Window[minute]) error {
	t := assemble(w.Key, w.Start, w.Value.Sums)
	if t.Status == Complete {
		reference, known := j.reference.Get(ctx)
		switch {
		case known:
			t.Strain = t.Shape.strainAgainst(reference)
		case t.Shape.degenerate():
			t.Status = Degenerate
		default:
			t.Strain = new(Strain)
			if err := j.reference.Set(ctx, *t.Shape); err != nil {
				return err
			}
		}
	}
	delays := w.Value.Arrivals.delays(t, listener.Now(ctx))
	j.meter.closed(delays)
	return errors.Join(
		j.triangles.Emit(ctx, w.Key, t, listener.Type("triangle."+string(t.Status))),
		j.delays.Emit(ctx, w.Key, delays),
	)
}
