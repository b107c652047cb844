package state

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/listener"
)

// Slide is the extent of a sliding window.
type Slide struct {
	// Size is how far back from a record it reaches. A value that is exactly that old is outside.
	Size time.Duration
	// Grace is how far behind its key's stream time a record can still have its window. A listener in time order needs none.
	Grace time.Duration
}

// KeepSliding declares a window that ends at each record's [EventTime], and lets the listener's constructor take
// a [Sliding] of T. The name identifies the data in Kafka: keep it.
func KeepSliding[T any](name string, slide Slide) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		store := &plan.Store{Name: name}
		store.Sweep = func(ctx context.Context) error { return Sliding[T]{handle{store: store}, slide}.sweep(current(ctx)) }
		declare[T, T](d, store, func(field string) error {
			_, err := timeOfField(field)
			return err
		}, func(h handle) Sliding[T] { return Sliding[T]{h, slide} })
		if err := checkPeriod(slide.Size); err != nil {
			d.Errorf("sliding window %q: the Size: %w", name, err)
		} else if slide.Grace < 0 || slide.Grace > maxSpan {
			d.Errorf("sliding window %q: the Grace must be between 0 and 10 years", name)
		}
		d.Policy.EventTime = topology.FromTimestamp
	})
}

// Sliding has the values that each record key has been given lately. Each is stored under its time and a number.
type Sliding[T any] struct {
	handle handle
	slide  Slide
}

const (
	// afterTime follows a time in a field that lies after all those with that time.
	afterTime = "0"
	// pruneAtOnce is how many entries one call removes, which bounds its effects.
	pruneAtOnce = 1000
)

func timeOfField(field string) (time.Time, error) {
	stamp, _, _ := strings.Cut(field, "/")
	at, err := time.Parse(time.RFC3339, stamp)
	if err != nil {
		err = errors.New("it was not stored as a sliding window")
	}
	return at, err
}

// Add gives the current key a value at the record's event time. If that is further behind the stream time than the Grace,
// its window is no longer whole. Then nothing is added, the record is counted as late, and the error is [ErrLate].
func (s Sliding[T]) Add(ctx context.Context, value T) error {
	c := current(ctx)
	values, at, now := call.Open[T](c, s.handle.store), c.Times.Event, timeline.Now(c)
	if at.IsZero() {
		return refuseTimeless(c, s.handle.store)
	} else if at.Before(now.Add(-s.slide.Grace)) {
		c.Times.Late.Store(true)
		return fmt.Errorf("%w: its event time is %s, and the window of %s has slid on to %s", ErrLate, at.Format(time.RFC3339Nano), s.handle.store.Name, now.Format(time.RFC3339Nano))
	}
	n := values.Len()
	if n == 0 {
		// A key has this deadline for as long as it has values.
		if err := s.sweepAt(c, now.Add(s.slide.Size+s.slide.Grace)); err != nil {
			return err
		}
	} else if _, err := s.prune(c); err != nil {
		return err
	}
	for stamp := timeline.Stamp(at); ; n++ {
		// The letter counts the digits, so that the numbers sort as text.
		number := strconv.Itoa(n)
		if field := stamp + "/" + string(rune('a'+len(number))) + number; !strings.HasPrefix(values.First(field), stamp) {
			return values.Put(field, value)
		}
	}
}

// Len counts the current key's values in the window that ends at the record's event time. Without one, it ends at the stream time.
func (s Sliding[T]) Len(ctx context.Context) int {
	c := current(ctx)
	values := call.Open[T](c, s.handle.store)
	n, from, to := values.Len(), s.start(c), s.end(c)
	for field := range values.From("") {
		if field >= from {
			break
		}
		n--
	}
	for range values.From(to) {
		n--
	}
	return n
}

// All yields those values with their times, oldest first.
func (s Sliding[T]) All(ctx context.Context) iter.Seq2[time.Time, T] {
	return func(yield func(time.Time, T) bool) {
		c := current(ctx)
		values, to := call.Open[T](c, s.handle.store), s.end(c)
		for field, stored := range values.From(s.start(c)) {
			at, err := timeOfField(field)
			if err != nil {
				values.Misfit(err)
			} else if field >= to || !yield(at, values.Decode(field, stored)) {
				return
			}
		}
	}
}

func (s Sliding[T]) ending(c *call.Call) time.Time {
	if c.Times.Event.IsZero() {
		return timeline.Now(c)
	}
	return c.Times.Event
}

func (s Sliding[T]) start(c *call.Call) string {
	return timeline.Stamp(s.ending(c).Add(-s.slide.Size)) + afterTime
}

func (s Sliding[T]) end(c *call.Call) string { return timeline.Stamp(s.ending(c)) + afterTime }

// prune removes the values that no punctual record's window can hold, and reports whether it has left some of those.
func (s Sliding[T]) prune(c *call.Call) (more bool, _ error) {
	values, kept, left := call.Open[T](c, s.handle.store), timeline.Stamp(timeline.Now(c).Add(-s.slide.Size-s.slide.Grace))+afterTime, pruneAtOnce
	for field := range values.From("") {
		if left--; field >= kept || left < 0 {
			return field < kept, nil
		} else if err := values.Delete(field); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (s Sliding[T]) sweep(c *call.Call) error {
	more, err := s.prune(c)
	switch next := timeline.Now(c); {
	case err != nil || call.Open[T](c, s.handle.store).Len() == 0:
		return err
	case more:
		return s.sweepAt(c, next)
	default:
		return s.sweepAt(c, next.Add(s.slide.Size+s.slide.Grace))
	}
}

func (s Sliding[T]) sweepAt(c *call.Call, at time.Time) error {
	return timeline.Schedule(c, timeline.Deadline{At: at, Store: s.handle.store.Name})
}
