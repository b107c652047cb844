package topology

import (
	"errors"
	"reflect"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// Outlet is a topic that values of one type are written to.
type Outlet struct {
	Topic   string
	Headers []record.Header
	Formats plan.Formats
	Type    reflect.Type
	// TypeHeader is the one that its readers route on, or "" for the default.
	TypeHeader string
	// Structured is the content mode of its CloudEvents.
	Structured bool
	// FullName is set by OpenOutlet.
	FullName string
}

// OpenOutlet returns the outlet with its name expanded and its formats ready.
func (e *Environment) OpenOutlet(o Outlet) (Outlet, error) {
	var errs [5]error
	o.Topic, errs[0] = e.Topic(o.Topic)
	o.Formats.Key, errs[1] = e.Open(o.Formats.Key, nil)
	o.Formats.Value, errs[2] = e.Open(o.Formats.Value, o.Type)
	errs[3], errs[4] = checkWriting(o.Formats.Key), checkWriting(o.Formats.Value)
	o.FullName = e.FullName(o.Topic)
	e.Outlets = append(e.Outlets, o)
	if err := errors.Join(errs[:]...); err != nil {
		return o, ConfigError{err}
	}
	return o, nil
}

func checkWriting(format codec.Format) error {
	if w, ok := format.(Writer); ok {
		return w.CheckWriting()
	}
	return nil
}
