package topology

import (
	"strings"

	"github.com/headwater/headwater/internal/plan"
)

// Shadow names the one that the app runs as, and is empty in production.
func (e *Environment) Shadow() string { return strings.TrimSpace(e.Vars[plan.ShadowVariable]) }

// Unshared lists the topics that the app both writes and reads, and that a shadow must have for itself.
type Unshared []string

// Unshared returns the app's one list.
func (e *Environment) Unshared() *Unshared {
	// Making it cannot fail.
	list, _ := Shared(e, func() (*Unshared, error) { return new(Unshared), nil })
	return list
}
