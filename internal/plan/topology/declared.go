package topology

import (
	"reflect"

	"github.com/headwater/headwater/internal/plan"
)

// Declared is one thing that a module declares, for describing a service without
// running any of its constructors. One of its fields is set, or for a requester
// both Writes and Reads.
type Declared struct {
	Listener      *Declaration
	Writes, Reads *Outlet
	Settings      *Settings
	Table         *plan.Table
}

// Settings is a struct that is filled from variables with that prefix.
type Settings struct {
	Prefix string
	Type   reflect.Type
}

// DeclaredGroup is the fx value group of Declared.
const DeclaredGroup = `group:"headwater.declared"`
