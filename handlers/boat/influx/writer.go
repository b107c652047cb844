package influx

import (
	"context"
	"errors"

	"github.com/headwater/headwater/handlers/boat"
	"github.com/headwater/headwater/listener"
)

// writer is the service of one topic's listener.
type writer[T boat.Reading] struct {
	client  *client
	toPoint func(T) point
}

// line is a point in line protocol, and its reading's index in the batch.
type line struct {
	index int
	text  []byte
}

// Store writes a batch, and fails for good only the readings that InfluxDB will never take.
func (w *writer[T]) Store(ctx context.Context, readings []T) error {
	var lines []line
	var unwritable []error
	for i, reading := range readings {
		if text, err := w.toPoint(reading).encode(); err != nil {
			unwritable = append(unwritable, listener.Failed(i, listener.Permanent(err)))
		} else {
			lines = append(lines, line{i, text})
		}
	}
	refused, err := w.write(ctx, lines)
	if err != nil {
		return err
	}
	return errors.Join(append(unwritable, refused...)...)
}

// write halves a refused batch until the refused points stand alone, since InfluxDB
// does not say which they were. Writing the others twice does no harm.
func (w *writer[T]) write(ctx context.Context, lines []line) (refused []error, err error) {
	if len(lines) == 0 {
		return nil, nil
	}
	var body []byte
	for _, l := range lines {
		body = append(body, l.text...)
	}
	err = w.client.write(ctx, body)
	answer, answered := errors.AsType[*rejection](err)
	switch {
	case answered && answer.blamesPoints() && len(lines) == 1:
		return []error{listener.Failed(lines[0].index, listener.Permanent(err))}, nil
	case answered && (answer.blamesPoints() || answer.tooLarge()) && len(lines) > 1:
		first, err := w.write(ctx, lines[:len(lines)/2])
		if err != nil {
			return nil, err
		}
		second, err := w.write(ctx, lines[len(lines)/2:])
		return append(first, second...), err
	}
	return nil, err
}
