package topology

import (
	"context"
	"fmt"

	"github.com/headwater/headwater/internal/record"
)

// Handler is a user's method, bound to its service and wrapped in its decoding.
type Handler struct {
	Name   string
	Handle func(context.Context, *record.Record) error
}

// Router picks the handler for a record.
type Router struct {
	Header       string
	ByValue      map[string]*Handler
	Tombstone    *Handler
	Fallback     *Handler
	IgnoreOthers bool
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
