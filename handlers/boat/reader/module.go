package reader

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/listener"
)

const (
	// queueLength lets a feed be read, and so timed, through about an hour without Kafka.
	queueLength = 100_000
	// drainTimeout is how long queued readings get once the app is told to stop.
	drainTimeout = 10 * time.Second
)

// Module sends the source's readings to Kafka and counts its lines. At the end of
// a log it stops the app, once Kafka has acknowledged everything. Stopping the app
// is the normal end of a feed, but an error for a log.
func Module(source Source, counts *Counts) fx.Option {
	return fx.Options(
		boat.Topics,
		listener.Produces[boat.Wind](boat.WindTopic),
		listener.Produces[boat.Speed](boat.SpeedTopic),
		listener.Produces[boat.Fix](boat.GPSTopic),
		fx.Invoke(func(registry prometheus.Registerer) error { return registry.Register(metrics{counts}) }),
		app.Job(func(ctx context.Context, to producers, log *zap.Logger) error {
			return run(ctx, source, counts, &sender{to: to, log: log, live: source.Live()})
		}),
	)
}

func run(ctx context.Context, source Source, counts *Counts, s *sender) error {
	sending, stopSending := context.WithCancel(context.WithoutCancel(ctx))
	defer stopSending()
	group, reading := errgroup.WithContext(ctx)
	queue := make(chan boat.Reading, queueLength)
	group.Go(func() error {
		defer close(queue)
		return source.Read(reading, s.log, counts, func(r boat.Reading) error {
			select {
			case queue <- r:
				return nil
			case <-reading.Done():
				return reading.Err()
			}
		})
	})
	drain := time.AfterFunc(drainTimeout, stopSending)
	drain.Stop()
	defer drain.Stop()
	defer context.AfterFunc(ctx, func() { drain.Reset(drainTimeout) })()
	group.Go(func() error { return s.sendAll(sending, queue) })

	err := group.Wait()
	if !errors.Is(err, context.Canceled) {
		return err
	}
	// These do not wrap err, which the app would take for a clean stop.
	if unsent := counts.Totals().Records() - s.sent; source.Live() && unsent > 0 {
		return fmt.Errorf("stopped with %d readings that Kafka has not acknowledged", unsent)
	} else if !source.Live() {
		return fmt.Errorf("stopped after %d records, before the log's end; it is safe to read it again", s.sent)
	}
	return nil
}
