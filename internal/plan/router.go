package plan

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/handle/breaker"
	"github.com/headwater/headwater/internal/handle/ratelimit"
	"github.com/headwater/headwater/internal/record"
)

// Handler is a user's method, bound to its service and wrapped in its decoding.
type Handler struct {
	Name string
	// Exactly one of Handle and Batch is set.
	Handle func(context.Context, *record.Record) error
	Batch  *Batch

	// EventTime is nil if its records have none, and gives nil for one that has none or is
	// not valid. An error is a time that must not be used, or an outage of the format.
	EventTime func(r *record.Record, now time.Time) (*time.Time, error)

	Formats Formats
	Filters []func(*record.Record) bool
	Retry   Retry
	// Timeout is 0 for none.
	Timeout time.Duration
	// Limiter and Breaker are nil for none.
	Limiter *ratelimit.Limiter
	Breaker *breaker.Breaker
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
	Header       string
	ByValue      map[string]*Handler
	Tombstone    *Handler
	Fallback     *Handler
	IgnoreOthers bool
	// Due has the handlers of windows and timers, by their store's name.
	Due map[string]*Handler
	// Handlers lists each of the above once.
	Handlers []*Handler
}

// Route returns neither a handler nor an error for a record to ignore.
func (r *Router) Route(rec *record.Record) (*Handler, error) {
	if rec.Value == nil && r.Tombstone != nil {
		return r.Tombstone, nil
	}
	value := rec.Header(r.Header)
	if h, ok := r.ByValue[string(value)]; ok {
		return h, nil
	}
	switch {
	case r.Fallback != nil || r.IgnoreOthers:
		return r.Fallback, nil
	case value == nil:
		return nil, fmt.Errorf("the record has no %s header", r.Header)
	default:
		return nil, fmt.Errorf("no handler for %s %.100q", r.Header, value)
	}
}

// Batch returns the limits of the listener's batch handler, or nil. That handler takes the
// records which no other does.
func (r *Router) Batch() *Batch {
	if r.Fallback == nil {
		return nil
	}
	return r.Fallback.Batch
}

// Formats are those of a record's key and value. Nil is the default.
type Formats struct{ Key, Value codec.Format }

// Or fills in from other the formats that are not set.
func (f Formats) Or(other Formats) Formats {
	return Formats{cmp.Or(f.Key, other.Key), cmp.Or(f.Value, other.Value)}
}
