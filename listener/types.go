package listener

import (
	"cmp"
	"slices"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/recordtype"
	"github.com/headwater/headwater/internal/record"
)

// DefaultTypeHeader is the header that [On] looks at unless the listener says where else
// a record's type is.
const DefaultTypeHeader = "event-type"

// Type headers of other producers, for [TypeHeader] and [TypeAs].
const (
	// SpringTypeHeader holds a Java class's name, or its token in a type mapping.
	SpringTypeHeader = "__TypeId__"
	// CloudEventsTypeHeader holds the type of an event in binary content mode. [CloudEvents]
	// reads structured mode too.
	CloudEventsTypeHeader = "ce_type"
)

// TypeHeader names the header that [On] looks at.
func TypeHeader(name string) Option {
	return topology.Option(func(d *topology.Declaration) {
		if name == "" {
			d.Errorf("listener.TypeHeader needs a name; for records without a type, use listener.OnEvery")
		} else if d.TypeSource != nil {
			d.Errorf(twoSources, d.TypeName(), name)
		}
		d.TypeHeader = name
	})
}

// TypeField makes [On] look at a field of a JSON payload, such as "type", or "meta.type"
// for a nested one. A number or a bool counts as its text. The payload is only scanned
// for the field, and is decoded once, for the handler.
func TypeField(path string) Option {
	return topology.Option(func(d *topology.Declaration) {
		if path == "" {
			d.Errorf("listener.TypeField needs a field's name")
		}
		typeFrom("field "+path, recordtype.Field(path)).Declare(d)
	})
}

// TypeSchema makes [On] look at the name in the schema that a value's registry framing
// refers to: the full name of an Avro record or a Protobuf message, or the title of a JSON
// schema. The handlers need a Registered [Format].
//
// While the registry is down, records wait. With no registry at all, it can still tell the messages
// of one .proto file apart.
func TypeSchema() Option {
	return typeSource(topology.TypeSource{Name: "schema name", Open: recordtype.SchemaName})
}

// TypeFunc makes [On] look at what a function returns, where "" is no type. The function
// runs for many records at once, and must not change or keep them.
//
// After an error the record goes to the [Fallback], or else is dead-lettered, also with
// [IgnoreOthers]. If the error is codec.Unavailable, the record waits instead.
func TypeFunc(typeOf func(Record) (string, error)) Option {
	return topology.Option(func(d *topology.Declaration) {
		if typeOf == nil {
			d.Errorf("listener.TypeFunc needs a function")
		}
		typeFrom("type", func(r *record.Record) ([]byte, error) {
			name, err := typeOf(view(r))
			return []byte(name), err
		}).Declare(d)
	})
}

const twoSources = "a record's type is in one place, not both in %s and in %s"

func typeFrom(name string, find plan.TypeFinder) Option {
	return typeSource(topology.TypeSource{Name: name, Open: func(*topology.Environment, []topology.Route) (plan.TypeFinder, error) { return find, nil }})
}

func typeSource(source topology.TypeSource) Option {
	return topology.Option(func(d *topology.Declaration) {
		if d.TypeSource != nil || d.TypeHeader != DefaultTypeHeader {
			d.Errorf(twoSources, d.TypeName(), source.Name)
		}
		d.TypeSource = &source
	})
}

// TypeAs names the header that an output's readers route on. [Type] is written as that
// header, whether it is given to the output or to one record.
func TypeAs(header string) OutputOption {
	return outletOption(func(o *topology.Outlet) { o.TypeHeader = header })
}

// retyped gives the [Type] among headers another name. It leaves its argument as it is.
func retyped(headers []Header, name string) []Header {
	isType := func(h Header) bool { return h.Name == DefaultTypeHeader }
	if name == "" || !slices.ContainsFunc(headers, isType) {
		return headers
	}
	headers = slices.Clone(headers)
	for i, h := range headers {
		if isType(h) {
			headers[i].Name = name
		}
	}
	return headers
}

// withTypeIn repeats a record's type in those of the named headers that it lacks.
func withTypeIn(headers []Header, typeHeader string, names []string) []Header {
	r := record.Record{Headers: slices.Clip(headers)}
	for _, name := range names {
		if value := r.Header(cmp.Or(typeHeader, DefaultTypeHeader)); value != nil && r.Header(name) == nil {
			r.Headers = append(r.Headers, Header{Name: name, Value: value})
		}
	}
	return r.Headers
}
