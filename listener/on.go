package listener

import (
	"context"
	"reflect"
	"runtime"
	"strings"

	"github.com/headwater/headwater/internal/binding"
	"github.com/headwater/headwater/internal/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/topology"
)

// DefaultTypeHeader is the header that [On] looks at unless [TypeHeader] names
// another.
const DefaultTypeHeader = "event-type"

// On sends the records whose type header is exactly value to a method, given as
// a method expression such as (*Billing).Placed. The package's documentation
// says what P can be.
func On[S, P any](value string, method func(S, context.Context, P) error) Option {
	return route(topology.ByValue, value, method)
}

// OnEvery sends all records to one method, for topics that have no type header.
func OnEvery[S, P any](method func(S, context.Context, P) error) Option {
	return route(topology.Every, "", method)
}

// Fallback takes the records whose type header is missing or has no [On].
// Its parameter is usually a [Record]. A record of a known type that cannot be
// decoded is still dead-lettered.
func Fallback[S, P any](method func(S, context.Context, P) error) Option {
	return route(topology.Fallback, "", method)
}

// OnTombstone takes all records with a null value, whatever their headers.
// Its parameter is a [Record] or another tagged struct.
func OnTombstone[S, P any](method func(S, context.Context, P) error) Option {
	return route(topology.Tombstone, "", method)
}

// IgnoreOthers skips, and counts, the records whose type header is missing or
// has no [On]. Without it or a [Fallback] they are dead-lettered.
func IgnoreOthers() Option {
	return func(d *topology.Declaration) { d.Router.IgnoreOthers = true }
}

// TypeHeader names the header that [On] looks at.
func TypeHeader(name string) Option {
	return func(d *topology.Declaration) {
		if name == "" {
			d.Mistake("listener.TypeHeader needs a name; for records without a type, use listener.OnEvery")
		}
		d.Router.Header = name
	}
}

func route[S, P any](role topology.Role, value string, method func(S, context.Context, P) error) Option {
	return func(d *topology.Declaration) {
		name := nameOf(reflect.ValueOf(method))
		binder, err := binding.Compile[P]()
		switch {
		case method == nil:
			d.Mistake("a handler is nil")
		case err != nil:
			d.Mistake("handler %s: %w", name, err)
		case role == topology.ByValue && value == "":
			d.Mistake("handler %s: the header value is empty; for records without a type, use listener.Fallback", name)
		case role == topology.Tombstone && !binder.TakesTombstones:
			d.Mistake("handler %s: a tombstone has no payload; take a listener.Record", name)
		}
		d.Routes = append(d.Routes, topology.Route{
			Role: role, Value: value, Name: name, Service: reflect.TypeFor[S](),
			Bind: func(v reflect.Value) func(context.Context, *record.Record) error {
				service, _ := reflect.TypeAssert[S](v)
				return func(ctx context.Context, r *record.Record) error {
					param, err := binder.Bind(r)
					if err != nil {
						return failure.New(failure.Undecodable, err)
					}
					return method(service, ctx, param)
				}
			},
		})
	}
}

func nameOf(method reflect.Value) string {
	full := runtime.FuncForPC(method.Pointer()).Name()
	return full[strings.LastIndex(full, ".")+1:]
}
