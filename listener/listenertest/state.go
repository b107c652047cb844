package listenertest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/state"
)

// Value returns what the state.Keep of that name holds for a key, as a new owner
// would restore it.
func Value[T any](a *App, name, key string) (value T, ok bool) {
	a.t.Helper()
	data, ok := a.stored(name, key)[""]
	if ok {
		value = decode[T](a, name, data)
	}
	return value, ok
}

// decode reads an entry as its listener would, or as plain JSON if that has another type for it.
func decode[T any](a *App, name string, data []byte) (value T) {
	a.t.Helper()
	var err error
	if codec := plan.CodecOf[T](a.owner(name), name); codec != nil {
		value, _, err = codec.Unmarshal(data)
	} else {
		err = json.Unmarshal(data, &value)
	}
	a.must(err)
	return value
}

// Map is [Value] for a state.KeepMap.
func Map[K state.MapKey, V any](a *App, name, key string) map[K]V {
	a.t.Helper()
	entries := map[K]V{}
	for field, data := range a.stored(name, key) {
		k, err := changelog.ParseField[K](field)
		a.must(err)
		entries[k] = decode[V](a, name, data)
	}
	return entries
}

// Windows returns the windows that the state.KeepWindows of that name holds for a key, open or
// retained, oldest first.
func Windows[A any](a *App, name, key string) (windows []state.Window[A]) {
	a.t.Helper()
	var head struct{ Stream time.Time }
	fields, times := a.stored(name, key), a.storedBeside(name, timeline.Heads, key)
	if times[""] != nil {
		a.must(json.Unmarshal(times[""], &head))
	}
	// The empty field is no window.
	delete(fields, "")
	for _, start := range slices.Sorted(maps.Keys(fields)) {
		var stored struct {
			state.Window[A]
			Due time.Time
		}
		a.must(json.Unmarshal(a.upgraded(name, fields[start]), &stored))
		stored.Key, stored.Closed = key, !stored.Due.After(head.Stream)
		windows = append(windows, stored.Window)
	}
	return windows
}

// Timers returns the timers that the state.KeepTimers of that name has set for a key, in the
// order of their times and then of their ids.
func Timers[T any](a *App, name, key string) (timers []state.Timer[T]) {
	a.t.Helper()
	for _, data := range a.stored(name, key) {
		timer := state.Timer[T]{Key: key}
		a.must(json.Unmarshal(a.upgraded(name, data), &timer))
		timers = append(timers, timer)
	}
	slices.SortFunc(timers, func(a, b state.Timer[T]) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
	return timers
}

// upgraded returns a window or timer as its listener would store it now.
func (a *App) upgraded(name string, data []byte) []byte {
	a.t.Helper()
	l := a.owner(name)
	data, err := l.Codecs[slices.IndexFunc(l.Stores, func(s *plan.Store) bool { return s.Name == name })].JSON(data)
	a.must(err)
	return data
}

func (a *App) stored(name, key string) map[string][]byte {
	a.t.Helper()
	return a.storedBeside(name, name, key)
}

func (a *App) owner(name string) *plan.Listener {
	a.t.Helper()
	owners := slices.DeleteFunc(slices.Clone(a.listeners), func(l *plan.Listener) bool {
		return !slices.ContainsFunc(l.Stores, func(s *plan.Store) bool { return s.Name == name })
	})
	if len(owners) != 1 {
		a.must(fmt.Errorf("%d listeners have state %q; there must be one, and the name is that given to state.Keep or its like", len(owners), name))
	}
	return owners[0]
}

// storedBeside reads a key's fields in one store, from the changelog of the listener that has another.
func (a *App) storedBeside(name, store, key string) map[string][]byte {
	a.t.Helper()
	fields := map[string][]byte{}
	for _, r := range a.Records(a.owner(name).Changelog()) {
		k, err := changelog.ParseKey(string(r.Key))
		if a.must(err); k.Store != store || k.Record != key {
			continue
		}
		if fields[k.Field] = r.Value; r.Value == nil {
			delete(fields, k.Field)
		}
	}
	return fields
}
