package monitor

import (
	"context"
	"fmt"
	"math"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/handlers/triangle"
	"github.com/headwater/headwater/listener"
)

// Plan says which of a world's positions to send, and how fast. None is sent before its
// time, so a replay that reaches the present goes on in real time.
type Plan struct {
	World World
	From  time.Time
	// For is the length of the span from there. Zero has no end.
	For time.Duration
	// Speed is how many seconds of the past to send in one second. Zero is no limit.
	Speed float64
}

// Validate reports what is wrong with the plan.
func (p Plan) Validate() error {
	switch {
	case p.From.Unix() < 0 || time.Until(p.From) > time.Minute:
		return fmt.Errorf("from must lie between 1970 and now, not at %s", p.From.Format(time.RFC3339))
	case p.For < 0:
		return fmt.Errorf("for must be at least 0, not %s", p.For)
	case p.Speed != 0 && p.Speed < 1 || math.IsNaN(p.Speed):
		return fmt.Errorf("speed must be at least 1, or 0 for no limit, not %v", p.Speed)
	}
	return p.World.Validate()
}

// due is when to send the position of time t, in a run that began then.
func (p Plan) due(t, began time.Time) time.Time {
	if p.Speed > 0 {
		if paced := began.Add(time.Duration(float64(t.Sub(p.From)) / p.Speed)); paced.After(t) {
			return paced
		}
	}
	return t
}

// Module sends the plan's positions, and stops the app once Kafka has them all.
func Module(plan Plan) fx.Option {
	if err := plan.Validate(); err != nil {
		return fx.Error(err)
	}
	return fx.Options(
		triangle.Input,
		listener.Produces[triangle.Position](triangle.PositionsTopic),
		app.Job(func(ctx context.Context, to listener.Producer[triangle.Position], log *zap.Logger) error {
			s := &sender{to: to}
			if err := s.play(ctx, plan); err != nil {
				return fmt.Errorf("monitor, after %d positions: %w", s.sent, err)
			}
			log.Info("all positions sent", zap.Int("positions", s.sent))
			return nil
		}),
	)
}
