package plan

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"runtime/debug"
	"time"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process/breaker"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/process/ratelimit"
	"github.com/headwater/headwater/internal/record"
)

// Handler is a user's method, bound to its service and wrapped in its decoding.
type Handler struct {
	Name string
	// Exactly one of Handle and Batch is set.
	Handle func(context.Context, *record.Record) error
	Batch  *Batch

	// EventTime is nil if its records have none, and gives no time for one that has none or is
	// not valid. An error is a time that must not be used, or an outage of the format.
	EventTime func(r *record.Record, now time.Time) (Event, error)

	// PlainTime is as EventTime for a listener that does not go by it. It checks nothing, and is asked only if the handler asks.
	PlainTime func(*record.Record) time.Time

	// Payload is the Go type that its records' values are decoded into, or nil.
	Payload reflect.Type
	Formats Formats
	Filters []func(*record.Record) bool
	Retry   Retry
	// Timeout is 0 for none.
	Timeout time.Duration
	// Limiter and Breaker are nil for none.
	Limiter *ratelimit.Limiter
	Breaker *breaker.Breaker
}

// Event is a record's time, with the handler's parameter that has been decoded for it.
type Event struct {
	Time record.Time
	// Param is a pointer to that.
	Param any
}

// Batch is a handler of many records of one partition.
type Batch struct {
	Records, Bytes int
	Wait           time.Duration
	// Handle sets the entries in errs of the records that fail alone. Its own
	// error fails all the others.
	Handle func(ctx context.Context, records []*record.Record, errs []error) error
}

// Router picks the handler for a record.
type Router struct {
	// Header holds a record's type, unless Find is set. TypeName is what messages call the type.
	Header, TypeName string
	Find             TypeFinder

	ByValue      map[string]*Handler
	Tombstone    *Handler
	Fallback     *Handler
	IgnoreOthers bool
	// Due has the handlers of windows and timers, by their store's name.
	Due map[string]*Handler
	// ByTopic has, by a topic's full name, the router that takes this one's place for it.
	ByTopic map[string]*Router
	// Handlers lists each of the above once.
	Handlers []*Handler
}

// Of returns the router for the topic with that full name.
func (r *Router) Of(topic string) *Router { return cmp.Or(r.ByTopic[topic], r) }

// Route is [Router.Route] for a record of any of the listener's topics.
func (l *Listener) Route(r *record.Record) (*Handler, error) {
	if l.Time != nil && l.Time.Sources != nil {
		r = order.AtSource(r)
	}
	if len(l.Router.ByTopic) == 0 {
		return l.Router.Route(r)
	}
	return l.Router.Of(l.Origin(r.Topic)).Route(r)
}

// TypeFinder returns a record's type, which is empty if it has none.
type TypeFinder func(*record.Record) ([]byte, error)

// Route returns neither a handler nor an error for a record to ignore. An error is a
// *failure.Error: Unroutable, a Panic, or Unavailable if the type may be found later.
func (r *Router) Route(rec *record.Record) (*Handler, error) {
	if rec.Value == nil && r.Tombstone != nil {
		return r.Tombstone, nil
	} else if r.Find != nil {
		return r.routeByFinder(rec)
	}
	value := rec.Header(r.Header)
	if h, ok := r.ByValue[string(value)]; ok {
		return h, nil
	} else if len(value) > 0 && value[0] == '"' {
		return r.routeType(rec.HeaderText(r.Header))
	}
	return r.routeOther(value)
}

// routeByFinder never ignores a record whose type cannot be read: it may be one of the listener's own.
func (r *Router) routeByFinder(rec *record.Record) (*Handler, error) {
	if len(r.ByValue) == 0 && r.Fallback != nil {
		return r.Fallback, nil
	}
	value, err := r.find(rec)
	if err == nil {
		return r.routeType(value)
	}
	err = fmt.Errorf("finding the %s: %w", r.TypeName, err)
	if failed := failure.Of(err); failed.Kind == failure.Unavailable || failed.Kind == failure.Panic {
		return nil, failed
	} else if r.Fallback != nil {
		return r.Fallback, nil
	}
	return nil, failure.New(failure.Unroutable, err)
}

func (r *Router) find(rec *record.Record) (_ []byte, err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &failure.Error{Kind: failure.Panic, Err: fmt.Errorf("it panicked: %v", v), Stack: debug.Stack()}
		}
	}()
	return r.Find(rec)
}

func (r *Router) routeType(value []byte) (*Handler, error) {
	if h, ok := r.ByValue[string(value)]; ok {
		return h, nil
	}
	return r.routeOther(value)
}

func (r *Router) routeOther(value []byte) (*Handler, error) {
	var err error
	switch {
	case r.Fallback != nil || r.IgnoreOthers:
		return r.Fallback, nil
	case r.Find == nil && value == nil:
		err = fmt.Errorf("the record has no %s header", r.Header)
	case r.Find != nil && len(value) == 0:
		err = fmt.Errorf("the record has no %s", r.TypeName)
	default:
		err = fmt.Errorf("no handler for %s %.100q", r.TypeName, value)
	}
	return nil, failure.New(failure.Unroutable, err)
}

// Batch returns the largest limits of the listener's batch handlers, or nil. Such a handler takes
// the records of its topics which no other does.
func (r *Router) Batch() (largest *Batch) {
	if r.Fallback != nil {
		largest = r.Fallback.Batch
	}
	for _, own := range r.ByTopic {
		if b := own.Batch(); b != nil {
			most := cmp.Or(largest, b)
			largest = &Batch{Records: max(most.Records, b.Records), Bytes: max(most.Bytes, b.Bytes)}
		}
	}
	return largest
}

// Formats are those of a record's key and value. Nil is the default.
type Formats struct {
	Key, Value codec.Format
	// CloudEvents is set if Value is the format of an event's data.
	CloudEvents bool
}

// Or fills in from other the formats that are not set.
func (f Formats) Or(other Formats) Formats {
	return Formats{cmp.Or(f.Key, other.Key), cmp.Or(f.Value, other.Value), f.CloudEvents || other.CloudEvents}
}
