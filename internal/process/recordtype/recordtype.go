// Package recordtype finds a record's type in its value, for routing.
//
// It may import topology, plan, binding and codec, and no format that needs a registry.
package recordtype

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/format/jsonobject"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/binding"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
)

// Field finds it in a JSON object, which may follow a registry's frame.
func Field(path string) plan.TypeFinder {
	return func(r *record.Record) ([]byte, error) {
		if r.Value == nil {
			return nil, nil
		}
		value, err := jsonobject.Field(unframed(r.Value), path)
		if len(value) > 0 && (value[0] == '{' || value[0] == '[') {
			return nil, cmp.Or(err, errors.New("it holds an object or an array"))
		}
		return jsonobject.Text(value), err
	}
}

// unframed drops a schema's id or GUID, with which no JSON starts.
func unframed(data []byte) []byte {
	const id, guid = 5, 17
	switch {
	case len(data) > id && data[0] == 0:
		return data[id:]
	case len(data) > guid && data[0] == 1:
		return data[guid:]
	}
	return data
}

// SchemaName finds it by asking the formats of the handlers, which may be of several
// schema languages.
func SchemaName(env *topology.Environment, routes []topology.Route) (plan.TypeFinder, error) {
	var all namers
	sources := map[string]bool{}
	for _, route := range routes {
		if route.Role != topology.ByValue {
			continue
		}
		namer, source, err := open(env, route)
		if err != nil {
			return nil, fmt.Errorf("handler %s: %w", route.Name, err)
		} else if !sources[source] {
			all, sources[source] = append(all, namer), true
		}
	}
	return all.find, nil
}

func open(env *topology.Environment, route topology.Route) (_ topology.Namer, source string, _ error) {
	payload := binding.PartsOf(route.Param).Payload
	if payload == reflect.TypeFor[[]byte]() {
		payload = nil
	}
	format, err := env.Open(route.Policy.Formats.Value, payload)
	if err != nil {
		return nil, "", err
	}
	namer, ok := format.(topology.Namer)
	if !ok {
		return nil, "", errors.New("listener.TypeSchema needs a format with a registry's framing, such as avro.Registered")
	}
	source, err = namer.NameSource()
	return namer, source, err
}

type namers []topology.Namer

// find asks them all, because two that both know a value need not agree.
func (all namers) find(r *record.Record) ([]byte, error) {
	if r.Value == nil {
		return nil, nil
	}
	var found string
	var failed []error
	for _, namer := range all {
		name, err := namer.TypeName(codec.Place{Topic: r.Topic, Headers: r.Headers}, r.Value)
		switch {
		case err != nil && failure.Of(err).Kind == failure.Unavailable:
			return nil, err
		case err != nil:
			failed = append(failed, err)
		case found != "" && name != "" && name != found:
			return nil, fmt.Errorf("it could be %s or %s; give the handlers one registry and one context to ask", found, name)
		default:
			found = cmp.Or(found, name)
		}
	}
	if len(failed) == len(all) {
		return nil, errors.Join(failed...)
	}
	return []byte(found), nil
}
