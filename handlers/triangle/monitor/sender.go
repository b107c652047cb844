package monitor

import (
	"context"
	"fmt"
	"time"

	"github.com/headwater/headwater/handlers/triangle"
	"github.com/headwater/headwater/listener"
)

const (
	maxBatch = 2000
	// firstAnswer ends a run against a cluster that is not there. Later, the producer
	// sits out an outage for as long as it will.
	firstAnswer = 15 * time.Second
)

// sender sends whatever is due as one batch. The job's goroutine owns it.
type sender struct {
	to    listener.Producer[triangle.Position]
	batch []listener.Message[triangle.Position]
	sent  int
}

func (s *sender) play(ctx context.Context, plan Plan) error {
	began := time.Now()
	for p := range plan.World.Positions(plan.From) {
		if plan.For > 0 && p.Time.Sub(plan.From) >= plan.For {
			break
		}
		if due := plan.due(p.Time, began); len(s.batch) == maxBatch || time.Until(due) > 0 {
			if err := s.flush(ctx); err != nil {
				return err
			}
			select {
			case <-time.After(time.Until(due)):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		s.batch = append(s.batch, listener.Message[triangle.Position]{Key: p.Key(), Value: p})
	}
	return s.flush(ctx)
}

func (s *sender) flush(ctx context.Context) error {
	if len(s.batch) == 0 {
		return nil
	}
	limited, cancel := ctx, func() {}
	if s.sent == 0 {
		limited, cancel = context.WithTimeout(ctx, firstAnswer)
	}
	defer cancel()
	if err := s.to.SendAll(limited, s.batch); err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("no answer from Kafka for %s; check KAFKA_BROKERS: %w", firstAnswer, err)
	} else if err != nil {
		return err
	}
	s.sent, s.batch = s.sent+len(s.batch), s.batch[:0]
	return nil
}
