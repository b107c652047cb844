package reader

import (
	"context"
	"io"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/handlers/boat/nmea"
)

// A boat speed goes with the wind readings that follow it, up to these limits. The
// count is for logs whose time stands still.
const (
	speedLifetime = 10 * time.Second
	windsPerSpeed = 100
)

// timekeeper returns the time of a sentence, given its stamp or nil.
type timekeeper func(*nmea.Stamp) time.Time

// recorder makes records of one source's lines. It belongs to the goroutine that
// reads the source.
type recorder struct {
	source string
	// lastSeq is the number after which Seq starts again, or 0 for none.
	lastSeq int64
	log     *zap.Logger
	counts  *Counts
	emit    func(boat.Reading) error

	winds, speeds, fixes int64
	// speed is the latest, for as many more wind readings as speedUses says.
	speed     boat.Speed
	speedUses int
}

// record reads a stream to its end.
func (r *recorder) record(ctx context.Context, stream io.Reader, timeOf timekeeper) error {
	for line, err := range nmea.Lines(stream) {
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		s, err := nmea.Parse(line)
		if firstOfFault := r.counts.add(s, err); firstOfFault {
			r.log.Warn("skipping a bad line; more with this cause are only counted", zap.Error(err), zap.String("line", line[:min(len(line), 120)]))
		}
		if err != nil {
			continue
		}
		if reading := r.complete(s, timeOf(s.Stamp)); reading != nil {
			if err := r.emit(reading); err != nil {
				return err
			}
		}
	}
	return nil
}

// complete returns the sentence's reading with its origin, or nil.
func (r *recorder) complete(s nmea.Sentence, t time.Time) boat.Reading {
	origin := func(seq *int64) boat.Origin {
		if *seq == r.lastSeq {
			*seq = 0
		}
		*seq++
		return boat.Origin{Time: t, Source: r.source, Seq: *seq, Talker: s.Talker}
	}
	switch reading := s.Reading.(type) {
	case boat.Wind:
		reading.Origin = origin(&r.winds)
		if r.speedUses > 0 && t.Sub(r.speed.Time).Abs() <= speedLifetime {
			reading.BoatKnots = new(r.speed.Knots)
			r.speedUses--
		}
		return reading
	case boat.Speed:
		reading.Origin = origin(&r.speeds)
		r.speed, r.speedUses = reading, windsPerSpeed
		return reading
	case boat.Fix:
		reading.Origin = origin(&r.fixes)
		return reading
	}
	return nil
}
