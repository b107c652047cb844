package binding

import (
	"reflect"
	"strings"
)

// Parts are what a handler's parameter takes of a record, for describing it.
type Parts struct {
	// Payload is nil if it takes none.
	Payload reflect.Type
	// Headers maps each one's name to whether it is required.
	Headers map[string]bool
}

// PartsOf inspects a parameter's type as [Compile] does.
func PartsOf(t reflect.Type) Parts {
	if !isTagged(t) {
		return Parts{Payload: t}
	}
	parts := Parts{Headers: map[string]bool{}}
	for _, f := range reflect.VisibleFields(t) {
		source, option, _ := strings.Cut(f.Tag.Get("kafka"), ",")
		if name, ok := strings.CutPrefix(strings.TrimSpace(source), "header="); ok {
			parts.Headers[name] = option != ""
		} else if source == "payload" {
			parts.Payload = f.Type
		}
	}
	return parts
}
