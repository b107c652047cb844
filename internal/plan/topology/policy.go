package topology

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// Policy is how a handler is run. Zero fields were not set.
type Policy struct {
	// Topic is the only one whose records a handler takes, if it is set.
	Topic   string
	Retry   plan.Retry
	Timeout time.Duration
	Formats plan.Formats
	Filters []func(*record.Record) bool
	// Middleware holds fx constructors of it, outermost first.
	Middleware []any
	// Rate is in calls a second. Handlers that inherit it share one limit.
	Rate    *float64
	Breaker Breaker
	// SendTo and ReplyTo are where a handler's result can go.
	SendTo  *Outlet
	ReplyTo []Outlet
	// EventTime and MaxAhead are the listener's to set.
	EventTime EventTime
	MaxAhead  time.Duration
	// PayloadTime is set if the event time is the payloads', whether or not the listener goes by it.
	PayloadTime bool
	// Guards are the listener's too.
	Guards []Guard

	Errors []error
}

// Guard decides, with a call's state, whether a handler that takes a certain type gets its record.
type Guard struct {
	// Option names what has declared it.
	Option string
	Type   reflect.Type
	// Admits is a func(context.Context, Type) (bool, error).
	Admits any
}

// EventTime says where a record's event time comes from.
type EventTime int

// A listener has one source, since payloads may be years from their timestamps.
const (
	NoEventTime EventTime = iota
	FromTimestamp
	FromPayload
)

// Errorf notes something that must stop start-up.
func (p *Policy) Errorf(format string, args ...any) {
	p.Errors = append(p.Errors, fmt.Errorf(format, args...))
}

// Under fills in a handler's policy from its listener's.
func (p Policy) Under(l Policy) Policy {
	p.Retry, p.Timeout = cmp.Or(p.Retry, l.Retry), cmp.Or(p.Timeout, l.Timeout)
	p.Rate, p.Breaker = cmp.Or(p.Rate, l.Rate), cmp.Or(p.Breaker, l.Breaker)
	p.Formats, p.EventTime, p.MaxAhead = p.Formats.Or(l.Formats), l.EventTime, l.MaxAhead
	p.Filters, p.PayloadTime, p.Guards = slices.Concat(l.Filters, p.Filters), l.PayloadTime, l.Guards
	if p.SendTo == nil && p.ReplyTo == nil {
		p.SendTo, p.ReplyTo = l.SendTo, l.ReplyTo
	}
	return p
}

// Destinations lists ReplyTo and then SendTo.
func (p Policy) Destinations() []Outlet {
	if p.SendTo == nil {
		return p.ReplyTo
	}
	return append(slices.Clone(p.ReplyTo), *p.SendTo)
}

// Breaker says when to stop calling a handler, and for how long at a time.
type Breaker struct {
	Failures int
	Pause    time.Duration
}

// FormatOption is the part of a listener.FormatOption that makes it an option of listeners and of outputs.
type FormatOption struct{ Formats plan.Formats }

// Declare sets the listener's formats.
func (o FormatOption) Declare(d *Declaration) { d.Policy.Formats = o.Formats.Or(d.Policy.Formats) }

// IsOutputOption does nothing.
func (FormatOption) IsOutputOption() {}
