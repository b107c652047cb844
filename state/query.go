package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-json"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/timeline"
	"github.com/headwater/headwater/internal/state/changelog"
	"github.com/headwater/headwater/internal/state/store"
)

// ErrUnavailable is in the error of a query that has no current answer for now, as while the
// key's partition moves to another replica. Ask again in a second.
var ErrUnavailable = store.ErrUnavailable

// Query returns a key's committed value, and whether it has one. It is for code outside the
// listener's handlers, such as an HTTP route, and works on any replica: the others ask the key's
// owner, for which all need PEER_TOKEN.
//
// The answer is never out of date: it was the committed one at some moment during the call. If
// there is no such answer within two seconds, the error is [ErrUnavailable].
//
// It also has no answer while one handler of the key runs for longer than that. A listener's
// handlers cannot query its state, since two keys could then wait for each other.
//
// It looks where murmur2, CRC-32 and FNV-1a would put the key, so it does not find one that
// producers have placed by a rule of their own. If the records' keys are not text, a key that is
// encoded in another way is an error that names theirs.
func (v Value[T]) Query(ctx context.Context, key string) (value T, ok bool, _ error) {
	err := query(ctx, v.handle, key, nil, func(_ string, found T) error {
		value, ok = found, true
		return nil
	})
	return value, ok, err
}

// Query returns a key's whole map, of up to 8 MiB, as [Value.Query] does a value.
func (m Map[K, V]) Query(ctx context.Context, key string) (map[K]V, error) {
	entries := map[K]V{}
	err := query(ctx, m.handle, key, nil, func(field string, value V) error {
		k, err := changelog.ParseField[K](field)
		entries[k] = value
		return err
	})
	return entries, err
}

// Query returns a key's windows, open or retained, oldest first, as [Value.Query] does a value.
func (w Windows[A]) Query(ctx context.Context, key string) (windows []Window[A], _ error) {
	var now time.Time
	err := query(ctx, w.handle, key, &now, func(_ string, found window[A]) error {
		windows = append(windows, found.view(key, now))
		return nil
	})
	return windows, err
}

// Query returns a key's timers, in the order of their times, as [Value.Query] does a value.
func (t Timers[T]) Query(ctx context.Context, key string) (timers []Timer[T], _ error) {
	err := query(ctx, t.handle, key, nil, func(_ string, found timer[T]) error {
		timers = append(timers, found.view(key))
		return nil
	})
	slices.SortStableFunc(timers, func(a, b Timer[T]) int { return a.At.Compare(b.At) })
	return timers, err
}

// query visits a key's entries in the order of their fields. For windows, it first sets streamTime.
func query[E any](ctx context.Context, h handle, key string, streamTime *time.Time, visit func(field string, entry E) error) error {
	owner, err := ownerOf(ctx, h)
	if err != nil {
		return err
	}
	names := []string{h.store.Name}
	if streamTime != nil {
		names = []string{timeline.Heads, h.store.Name}
	}
	all, err := owner.Query(ctx, key, names...)
	for _, found := range all {
		if found.Store == timeline.Heads {
			var head struct{ Stream time.Time }
			err = cmp.Or(err, json.Unmarshal(found.Data, &head))
			*streamTime = head.Stream
		} else if streamTime == nil || len(found.Field) > 0 {
			entry, _, misfit := plan.CodecOf[E](owner.Listener, found.Store).Unmarshal(found.Data)
			if misfit = cmp.Or(misfit, visit(string(found.Field), entry)); misfit != nil {
				return fmt.Errorf("state %s of key %.100q does not fit its Go type: %w", found.Store, key, misfit)
			}
		}
	}
	return err
}
