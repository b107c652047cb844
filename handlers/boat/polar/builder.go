package polar

import (
	"context"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

const (
	// minBoatKnots keeps the days at a mooring from outweighing the hours under sail.
	minBoatKnots = 0.5
	// maxLogs is how many logs are recognised when they are read again.
	maxLogs = 1000
)

// bookmark is how far a log has been sampled.
type bookmark struct {
	Seq int64 `json:"seq"`
	// Rank grows with each new log, so the lowest is the oldest.
	Rank int `json:"rank"`
}

// builder is the service that owns the histograms, by bin, and the bookmarks, by source.
type builder struct {
	speeds state.Map[string, histogram]
	logs   state.Map[string, bookmark]
	cells  listener.Output[Cell]
}

func newBuilder(speeds state.Map[string, histogram], logs state.Map[string, bookmark], cells listener.Output[Cell]) *builder {
	return &builder{speeds, logs, cells}
}

// Sample adds a wind reading to its bin, if the boat was sailing.
func (b *builder) Sample(ctx context.Context, w boat.Wind) error {
	angle, knots, ok := w.TrueWind()
	bin := binOf(angle, knots)
	if !ok || *w.BoatKnots < minBoatKnots || !bin.inPolar() {
		return nil
	}
	if w.FromLog() {
		if fresh, err := b.advance(ctx, w.Origin); !fresh || err != nil {
			return err
		}
	}
	speeds, _ := b.speeds.Get(ctx, bin.key())
	speeds = speeds.with(*w.BoatKnots)
	if err := b.speeds.Put(ctx, bin.key(), speeds); err != nil {
		return err
	}
	return b.cells.Emit(ctx, bin.key(), speeds.cell(bin))
}

// advance moves a log's bookmark to a reading, and reports false if it was past that.
// Every reading of a log starts at its beginning, so nothing before a bookmark is new.
func (b *builder) advance(ctx context.Context, o boat.Origin) (fresh bool, err error) {
	mark, known := b.logs.Get(ctx, o.Source)
	if o.Seq <= mark.Seq {
		return false, nil
	}
	if !known {
		if mark.Rank, err = b.makeRoom(ctx); err != nil {
			return false, err
		}
	}
	mark.Seq = o.Seq
	return true, b.logs.Put(ctx, o.Source, mark)
}

// makeRoom forgets the oldest log if there are too many, and returns the next rank.
func (b *builder) makeRoom(ctx context.Context) (rank int, err error) {
	for _, mark := range b.logs.All(ctx) {
		rank = max(rank, mark.Rank+1)
	}
	for source, mark := range b.logs.All(ctx) {
		if mark.Rank <= rank-maxLogs {
			return rank, b.logs.Delete(ctx, source)
		}
	}
	return rank, nil
}
