package topology

import (
	"errors"
	"reflect"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// Outlet is a topic that values of one type are written to.
type Outlet struct {
	Topic   string
	Headers []record.Header
	Formats plan.Formats
	Type    reflect.Type
	// FullName is set by OpenOutlet.
	FullName string
}

// OpenOutlet returns the outlet with its name expanded and its formats ready.
func (e *Environment) OpenOutlet(o Outlet) (Outlet, error) {
	var errs [3]error
	o.Topic, errs[0] = e.Topic(o.Topic)
	o.Formats.Key, errs[1] = e.Open(o.Formats.Key, nil)
	o.Formats.Value, errs[2] = e.Open(o.Formats.Value, o.Type)
	o.FullName = e.FullName(o.Topic)
	e.Outlets = append(e.Outlets, o)
	if err := errors.Join(errs[:]...); err != nil {
		return o, Mistake{err}
	}
	return o, nil
}
