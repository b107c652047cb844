package state

import (
	"github.com/headwater/headwater/codec"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/listener"
)

// Removed declares that fields of the state with that name are gone for good, so each is dropped
// when its entry is next written. Without it, a stored field that the type lacks is kept, since a
// newer release may have added it; and an entry that also lacks one of the type's fields is
// refused, since that may be a rename.
//
// Fields are named as in JSON. "lines.note" is the field note of the struct in lines, or of each
// struct if that is a slice or a map.
//
// Entries with extra fields are slower, so declare a removal once you will not roll back past it.
// An element of a slice keeps its extra fields while it stays unchanged or in its place. An entry
// that a handler replaces without reading it keeps none.
func Removed(name string, fields ...string) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		if len(fields) == 0 {
			d.Errorf("state.Removed(%q) names no field; the state's name comes first, and then the fields", name)
		}
		rule := d.StateRule(name)
		rule.Removed = append(rule.Removed, fields...)
	})
}

// Upgrade reads the entries of the state with that name which were stored as an Old, now that it
// holds a New. They are told apart by their JSON fields, so the two types must differ in those.
// An entry is stored as a New when it is next written. Declare one Upgrade for each earlier type.
//
// The function may run more than once for an entry, so it must depend on nothing else.
//
// An entry is read as the type that would have written exactly its bytes, or else as one that has
// all its fields, and New comes first. That holds for values, maps, windows and timers. For values
// and maps in memory, 200 entries of each are checked as a partition is restored, and one that is
// refused stops the service.
func Upgrade[Old, New any](name string, convert func(Old) New) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		if convert == nil || sameShape[Old, New]() {
			d.Errorf("state.Upgrade(%q) needs a function between two types with different JSON fields; give a field a new name", name)
			return
		}
		rule := d.StateRule(name)
		// The kind of state may be declared after this.
		rule.Upgrades = append(rule.Upgrades, []any{
			upgradeBy(convert),
			upgradeBy(func(w window[Old]) window[New] { return window[New]{w.Start, w.End, w.Due, convert(w.Value)} }),
			upgradeBy(func(t timer[Old]) timer[New] { return timer[New]{t.ID, t.At, t.Due, t.Wall, convert(t.Value)} }),
		})
	})
}

// Format stores the values or maps with that name in a format other than JSON, such as
// Protobuf. Entries that were stored as JSON before are still read.
//
// A release without the option refuses the new entries. [Upgrade] and [Removed] apply only to JSON,
// and windows and timers are always JSON. With a Schema Registry, the subject is that of a topic
// "<group>-changelog-<name>".
func Format(name string, format codec.Format) listener.Option {
	return topology.Option(func(d *topology.Declaration) {
		if rule := d.StateRule(name); format == nil || rule.Format != nil {
			d.Errorf("state %q takes one state.Format, which is not nil", name)
		} else {
			rule.Format = format
		}
	})
}
