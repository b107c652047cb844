package reader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/listener"
)

const (
	maxBatch = 5000
	// firstAnswerTimeout ends the reading of a log if the cluster has never answered.
	firstAnswerTimeout = 15 * time.Second
	resendPause        = time.Second
)

type producers struct {
	fx.In

	Wind  listener.Producer[boat.Wind]
	Speed listener.Producer[boat.Speed]
	GPS   listener.Producer[boat.Fix]
}

// sender empties the queue into Kafka. It belongs to the goroutine that runs sendAll.
type sender struct {
	to  producers
	log *zap.Logger
	// live readings cannot be read again, so Kafka is waited for without limit.
	live bool
	sent int
}

// sendAll sends whatever has gathered in the queue, again and again until that is closed.
func (s *sender) sendAll(ctx context.Context, queue <-chan boat.Reading) error {
	for first := range queue {
		batch := []boat.Reading{first}
		for range min(len(queue), maxBatch-1) {
			batch = append(batch, <-queue)
		}
		if err := send(ctx, s, s.to.Wind, batch); err != nil {
			return err
		}
		if err := send(ctx, s, s.to.Speed, batch); err != nil {
			return err
		}
		if err := send(ctx, s, s.to.GPS, batch); err != nil {
			return err
		}
	}
	return nil
}

// send sends those of the batch that are a T.
func send[T boat.Reading](ctx context.Context, s *sender, to listener.Producer[T], batch []boat.Reading) error {
	var messages []listener.Message[T]
	for _, reading := range batch {
		if value, ok := reading.(T); ok {
			messages = append(messages, listener.Message[T]{Key: boat.Key, Value: value})
		}
	}
	if len(messages) == 0 {
		return nil
	}
	if !s.live && s.sent == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, firstAnswerTimeout)
		defer cancel()
	}
	for {
		err := to.SendAll(ctx, messages)
		switch {
		case err == nil:
			s.sent += len(messages)
			return nil
		case errors.Is(ctx.Err(), context.DeadlineExceeded):
			return fmt.Errorf("no answer from Kafka for %s; check KAFKA_BROKERS: %w", firstAnswerTimeout, err)
		case !s.live || ctx.Err() != nil:
			return fmt.Errorf("after %d records: %w", s.sent, err)
		}
		s.log.Warn("Kafka did not take the readings; sending them again", zap.Error(err))
		select {
		case <-time.After(resendPause):
		case <-ctx.Done():
		}
	}
}
