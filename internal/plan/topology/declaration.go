package topology

import (
	"cmp"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"go.uber.org/fx"

	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// Declaration collects what a listener's options say. It is complete before
// any constructor runs and never changes afterwards.
type Declaration struct {
	// These become the fields of a [plan.Listener], once their names are expanded.
	Group, Pattern         string
	Topics, Outputs        []string
	Stores                 []*plan.Store
	Disk                   func(store.DiskSettings) (store.Provider, error)
	Order                  plan.Order
	ExactlyOnce, Broadcast bool
	Workers                int
	Start                  time.Time
	RetryDelays            []time.Duration
	Transactional          bool
	Isolation              int
	SharesTransactions     bool

	Diversions []plan.Diversion
	// Naming is set once the declaration has met the settings.
	Naming plan.Naming

	// Partitions, unless nil, is the list of the fixed ones.
	Partitions       *string
	Shared, OnDemand bool

	// Codecs go with the stores. They get the complete declaration.
	Codecs []func(*Declaration, *Environment) (*plan.Codec, error)
	// StateRules are by a store's name.
	StateRules map[string]*StateRule

	// RowsExpire and History are for a table.
	RowsExpire bool
	History    time.Duration

	// Time is nil unless records go in time order. Timings counts the options that say how late they can be.
	Time    *plan.TimeOrder
	Timings int
	// Feeds are those of the outputs that are steps' topics.
	Feeds []string
	Keys  []KeyBy

	TypeHeader string
	// TypeSource is nil if a record's type is just that header.
	TypeSource   *TypeSource
	IgnoreOthers bool
	// Policy is what the handlers have unless they say otherwise.
	Policy Policy
	Routes []Route
	Hooks  []Hook
	// Emits are the outputs as declared.
	Emits []Outlet
	// Injected maps each type that the listener's constructor may ask for to an
	// fx constructor of it.
	Injected map[reflect.Type]any
	// Named are those of its states, by their names.
	Named  []any
	Errors []error
}

// KeyBy gives a step's records their keys.
type KeyBy struct {
	// Policy may have a topic and formats.
	Policy Policy
	// Compile gets the formats of the records.
	Compile func(*Environment, plan.Formats) (func(*record.Record) (string, error), error)
}

// InOrder returns the declaration's time order, which it has from now on. That takes a changelog.
func (d *Declaration) InOrder() *plan.TimeOrder {
	if d.Time == nil {
		d.Time, d.ExactlyOnce, d.Stores = new(plan.TimeOrder), true, append(d.Stores, plan.NoteStore)
		d.Codecs = append(d.Codecs, func(*Declaration, *Environment) (*plan.Codec, error) { return new(plan.Codec), nil })
	}
	return d.Time
}

// StateRule says how a store's entries are encoded, and were.
type StateRule struct {
	Format codec.Format
	// Upgrades has, for each earlier type, the typed function for each kind of state.
	Upgrades [][]any
	// Removed has the paths of fields that are dropped.
	Removed []string
	// Pending wait for the store to be declared.
	Pending []func(*plan.Store)
}

// StateRule returns the one for a name, which need not be declared yet.
func (d *Declaration) StateRule(name string) *StateRule {
	if d.StateRules == nil {
		d.StateRules = map[string]*StateRule{}
	}
	d.StateRules[name] = cmp.Or(d.StateRules[name], new(StateRule))
	return d.StateRules[name]
}

// WithStore passes on the store with that name, now or when it is declared.
func (d *Declaration) WithStore(name string, apply func(*plan.Store)) {
	if i := slices.IndexFunc(d.Stores, func(s *plan.Store) bool { return s.Name == name }); i >= 0 {
		apply(d.Stores[i])
	} else {
		d.StateRule(name).Pending = append(d.StateRule(name).Pending, apply)
	}
}

// Outline returns the listener without its handlers and hooks.
func (d *Declaration) Outline() *plan.Listener {
	l := &plan.Listener{
		Group: d.Group, Topics: d.Topics, Pattern: d.Pattern, Outputs: d.Outputs, Stores: d.Stores, Disk: d.Disk, Order: d.Order,
		ExactlyOnce: d.ExactlyOnce, Workers: d.Workers, Start: d.Start, Broadcast: d.Broadcast, RetryDelays: d.RetryDelays,
		Naming: d.Naming, Diversions: d.Diversions, Shared: d.Shared, Transactional: d.Transactional, Isolation: d.Isolation,
		SharesTransactions: d.SharesTransactions, Time: d.Time, Feeds: d.Feeds,
		Router: plan.Router{Header: d.TypeHeader, TypeName: d.TypeName(), IgnoreOthers: d.IgnoreOthers},
	}
	if l.IsStep() && len(l.Topics) == 0 && l.Pattern == "" {
		l.Split()
	}
	return l
}

// StoreOf returns the store whose windows or timers a route takes, or nil.
func (d *Declaration) StoreOf(route Route) *plan.Store {
	if i := slices.IndexFunc(d.Stores, func(s *plan.Store) bool { return s.Due == route.Param }); i >= 0 {
		return d.Stores[i]
	}
	return nil
}

// Declarer is what a listener.Option does.
type Declarer interface{ Declare(*Declaration) }

// Option implements listener.Option.
type Option func(*Declaration)

// Declare applies the option.
func (o Option) Declare(d *Declaration) { o(d) }

// Role says which records a handler takes.
type Role int

// The roles of a handler.
const (
	ByValue Role = iota
	Fallback
	Every
	Tombstone
	DeadLetter
	// Due takes no records, but the windows or timers of a store.
	Due
)

// Method is a function of the user's that takes the service first.
type Method struct {
	Name    string
	Service reflect.Type
}

// MethodOf names a method of S.
func MethodOf[S any](d *Declaration, method reflect.Value) Method {
	if method.IsNil() {
		d.Errorf("a handler or hook is nil")
	}
	// The name of a generic function ends in "[...]".
	full := strings.TrimSuffix(runtime.FuncForPC(method.Pointer()).Name(), "[...]")
	return Method{Name: full[strings.LastIndex(full, ".")+1:], Service: reflect.TypeFor[S]()}
}

// Route is a handler that still lacks its service.
type Route struct {
	Method
	Role   Role
	Value  string
	Policy Policy
	// Param is the type of one record. Result is nil unless the handler responds.
	Param, Result reflect.Type
	Batched       bool
	// Compile checks the method's types. Its result makes the bare handler.
	Compile func(*Environment, Policy) (func(service reflect.Value) *plan.Handler, error)
}

// Hook is a method that still lacks its service.
type Hook struct {
	Method
	Event string
	Bind  func(service reflect.Value, hooks *plan.Hooks)
}

// Errorf notes something that must stop start-up.
func (d *Declaration) Errorf(format string, args ...any) {
	d.Errors = append(d.Errors, fmt.Errorf(format, args...))
}

// InjectState offers the listener's constructor a state under its name and, if no other has its type, without.
func InjectState[T any](d *Declaration, store *plan.Store, open func(*Environment) (T, error)) {
	t := reflect.TypeFor[T]()
	d.Named = append(d.Named, fx.Annotate(open, fx.ResultTags(fmt.Sprintf("name:%q", store.Name))))
	switch _, taken := d.Injected[t]; {
	case !taken:
		d.Injected[t] = open
	case store.Due != nil:
		d.Errorf("%v is declared twice, and its handler is found by type: give one of them a type of its own", t)
	default:
		d.Injected[t] = func() (none T, _ error) {
			return none, ConfigError{Err: fmt.Errorf("listener %s has more than one %v: take each in a field of a struct that embeds fx.In, with a tag such as `name:%q`", d.Group, t, store.Name)}
		}
	}
}
