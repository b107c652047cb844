package topology

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/environ"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/state/selection"
	"github.com/headwater/headwater/internal/state/store"
)

// Environment is what declarations are resolved against. It is used only while
// fx builds the app, which one goroutine does.
type Environment struct {
	Vars environ.Vars
	// Development is set where nothing that the service stores matters.
	Development bool
	// Prefix goes before every topic and group name.
	Prefix string
	Naming plan.Naming
	// Outlets lists the outputs and producers opened so far.
	Outlets []Outlet
	// Owners has the listener of each store. It is complete, and safe to read, once the app is built.
	Owners map[*plan.Store]Owner

	shared map[reflect.Type]any
	// readers are the listeners that route on a header.
	readers []*plan.Listener
}

// Owner is a running listener, as a query of its state sees it.
type Owner struct {
	Listener *plan.Listener
	Query    func(ctx context.Context, key string, stores ...string) ([]store.Found, error)
	Scan     func(context.Context, selection.Request) (selection.Answer, error)
}

// Expand replaces ${NAME} and ${NAME:default} by the variable's value.
func (e *Environment) Expand(declared string) (string, error) {
	var err error
	return os.Expand(declared, func(placeholder string) string {
		name, fallback, hasDefault := strings.Cut(placeholder, ":")
		value, set := e.Vars[name]
		if !set && !hasDefault {
			err = errors.Join(err, fmt.Errorf("%s: required, because of the name %s", name, declared))
		} else if !set {
			return fallback
		}
		return strings.TrimSpace(value)
	}), err
}

// Topic expands and checks a topic's name.
func (e *Environment) Topic(declared string) (string, error) {
	name, err := e.Expand(declared)
	if err != nil {
		return "", err
	}
	return name, plan.CheckTopic(name)
}

// FullName returns the name that an expanded topic has in Kafka.
func (e *Environment) FullName(topic string) string {
	_, name := plan.SplitTopic(topic)
	return e.Prefix + name
}

// Shared returns the app's one T, which the first caller makes.
func Shared[T any](e *Environment, open func() (T, error)) (T, error) {
	if value, ok := e.shared[reflect.TypeFor[T]()].(T); ok {
		return value, nil
	}
	value, err := open()
	if err == nil {
		if e.shared == nil {
			e.shared = map[reflect.Type]any{}
		}
		e.shared[reflect.TypeFor[T]()] = value
	}
	return value, err
}

// Checked is a format that works as it is, and can find a mistake at start-up.
type Checked struct {
	codec.Format
	Check func(reflect.Type) error
}

// Opener is a format that needs the settings before it can work.
type Opener func(env *Environment, t reflect.Type) (codec.Format, error)

var errUnopened = errors.New("this format works only through listener.Format or listener.KeyFormat")

// Encode implements codec.Format.
func (Opener) Encode(codec.Place, any) ([]byte, error) { return nil, errUnopened }

// Decode implements codec.Format.
func (Opener) Decode(codec.Place, []byte, any) error { return errUnopened }

// Open readies a format for values of type t, which is nil if unknown.
func (e *Environment) Open(format codec.Format, t reflect.Type) (codec.Format, error) {
	switch format := format.(type) {
	case Opener:
		return format(e, t)
	case Checked:
		return format.Format, format.Check(t)
	}
	return format, nil
}

// ConfigError is an error whose text is complete, without the chain of constructors
// that fx puts before it.
type ConfigError struct{ Err error }

func (e ConfigError) Error() string { return e.Err.Error() }
