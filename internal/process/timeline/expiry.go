package timeline

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
	"github.com/headwater/headwater/internal/state/changelog"
)

// Expiring stands for the store in the deadline of an entry that expires, and holds its time. The ID
// and the field are the entry's store and field, with a slash between them.
const Expiring = changelog.Internal + "expiry"

// Expire has an entry that the call has just written removed after its store's period. One that is only
// ever written once needs no note of when that is.
func Expire(c *call.Call, store *plan.Store, field string, once bool) error {
	from := Now(c)
	if c.Times.Event.After(from) {
		from = c.Times.Event
	}
	next := Deadline{At: cmp.Or(from, c.Now()).Add(store.Expiry).UTC(), Store: Expiring, ID: store.Name + "/" + field}
	if !c.Listener().InTimeOrder() {
		// Nothing else would end the entries of a key that falls silent.
		if err := Idle(c, store.Name, c.Now().Add(store.Expiry), store.Expiry/8); err != nil {
			return err
		}
	}
	if once {
		return Schedule(c, next)
	}
	old, exists := times(c, Expiring).Get(next.ID)
	if exists && old.Equal(next.At) {
		return nil
	} else if err := times(c, Expiring).Put(next.ID, next.At); err != nil || !exists {
		return errors.Join(err, Schedule(c, next))
	}
	return Move(c, Deadline{At: old, Store: Expiring, ID: next.ID}, next)
}

// Unexpire follows the deletion of such an entry.
func Unexpire(c *call.Call, store *plan.Store, field string) error {
	id := store.Name + "/" + field
	if at, exists := times(c, Expiring).Get(id); exists {
		return errors.Join(times(c, Expiring).Delete(id), Cancel(c, Deadline{At: at, Store: Expiring, ID: id}))
	}
	return nil
}

// expire follows the removal of such a deadline. It leaves the entry if its state no longer expires.
func expire(c *call.Call, a Deadline) (err error) {
	name, field, _ := strings.Cut(a.ID, "/")
	if store := c.Listener().Store(name); store != nil && store.Expiry > 0 {
		err = call.State[struct{}]{Call: c, Name: name}.Delete(field)
	}
	if notes := times(c, Expiring); notes.Stored(a.ID).Exists() {
		err = errors.Join(err, notes.Delete(a.ID))
	}
	return err
}

// expireAll is for a key that has written nothing to a store for its whole period, by the wall clock.
func expireAll(c *call.Call, store *plan.Store, due time.Time) error {
	left := forgetAtOnce
	for field := range (call.State[struct{}]{Call: c, Name: streamDeadlines}).From("") {
		if a := parse(field); a.Store == Expiring && strings.HasPrefix(a.ID, store.Name+"/") {
			if left--; left < 0 {
				return Idle(c, store.Name, due, 0)
			} else if err := errors.Join(Cancel(c, a), expire(c, a)); err != nil {
				return err
			}
		}
	}
	return nil
}
