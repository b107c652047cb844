package simulator

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/listener"
)

const (
	maxBatch         = 5000
	batchesPerSecond = 10

	// A service waits for Kafka without limit, but a command must end. It gives
	// up soon on a cluster that never answered, and sits out a restart of one that did.
	firstBatchTimeout = 15 * time.Second
	batchTimeout      = 2 * time.Minute
)

// Module produces the world's events, at most perSecond a second (0 for no
// limit), and stops the app once Kafka has acknowledged them all.
func Module(world World, perSecond float64) fx.Option {
	if err := Validate(world, perSecond); err != nil {
		return fx.Error(err)
	}
	return fx.Options(
		listener.Produces[kongo.Event](kongo.EventsTopic),
		app.Job(func(ctx context.Context, events listener.Producer[kongo.Event], log *zap.Logger) error {
			sent, err := produce(ctx, world, perSecond, events)
			if err != nil {
				return fmt.Errorf("simulate, after %d events: %w", sent, err)
			}
			log.Info("simulation finished", zap.Int("events", sent))
			return nil
		}),
	)
}

// Validate reports what is wrong with Module's arguments.
func Validate(world World, perSecond float64) error {
	if perSecond < 0 || math.IsNaN(perSecond) {
		return fmt.Errorf("rate must be at least 0, not %v", perSecond)
	}
	return world.Validate()
}

func produce(ctx context.Context, world World, perSecond float64, to listener.Producer[kongo.Event]) (sent int, err error) {
	limit, size := rate.Inf, maxBatch
	if perSecond > 0 {
		limit, size = rate.Limit(perSecond), int(min(max(perSecond/batchesPerSecond, 1), maxBatch))
	}
	pace := rate.NewLimiter(limit, size)
	batch := make([]listener.Message[kongo.Event], 0, size)
	send := func() error {
		if err := pace.WaitN(ctx, len(batch)); err != nil {
			return err
		}
		timeout := batchTimeout
		if sent == 0 {
			timeout = firstBatchTimeout
		}
		if err := sendWithin(ctx, timeout, to, batch); err != nil {
			return err
		}
		sent += len(batch)
		batch = batch[:0]
		return nil
	}

	for e := range world.Events() {
		batch = append(batch, listener.Message[kongo.Event]{Key: e.Key(), Value: e, Headers: []listener.Header{listener.Type(e.Type())}})
		if len(batch) == size {
			if err := send(); err != nil {
				return sent, err
			}
		}
	}
	err = send()
	return sent, err
}

func sendWithin(ctx context.Context, timeout time.Duration, to listener.Producer[kongo.Event], batch []listener.Message[kongo.Event]) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := to.SendAll(ctx, batch)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("no answer from Kafka for %s; check KAFKA_BROKERS: %w", timeout, err)
	}
	return err
}
