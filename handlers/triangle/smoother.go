package triangle

import (
	"context"
	"errors"
	"strings"

	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

// smoother averages each vertex. Its key is one vertex of one triangle, so a monitor
// that runs behind has a stream time of its own.
type smoother struct {
	sums             state.Windows[sum]
	smoothed, joiner listener.Output[Smoothed]
}

func newSmoother(sums state.Windows[sum], smoothed listener.Output[Smoothed]) *smoother {
	return &smoother{sums, smoothed.To(SmoothedTopic), smoothed.To(JoinerGroup)}
}

func (s *smoother) add(ctx context.Context, r positionRecord) error {
	return s.sums.Update(ctx, func(so sum) sum { return so.plus(r.Position.Point, 1) })
}

func (s *smoother) emit(ctx context.Context, w state.Window[sum]) error {
	slash := strings.LastIndex(w.Key, "/")
	triangle, vertex := w.Key[:slash], Vertex(w.Key[slash+1:])
	smoothed, emitted := Smoothed{triangle, vertex, w.Start, w.Value.mean(), w.Value.Samples}, emittedAt(ctx)
	return errors.Join(s.smoothed.Emit(ctx, triangle, smoothed, emitted), s.joiner.Emit(ctx, triangle, smoothed, emitted))
}
