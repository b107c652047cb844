package timeline

import "github.com/headwater/headwater/internal/process/call"

// Forgetting stands for the store in the deadline that [Forget] schedules. It sorts after
// every store's name, and so comes last of its moment.
const Forgetting = "~"

// forgetAtOnce is how many entries one turn removes, which bounds its effects.
const forgetAtOnce = 1000

// Forget has the key's stream time, deadlines, windows and timers removed, once what is
// due already has happened.
func Forget(c *call.Call) error { return Schedule(c, Deadline{At: Now(c), Store: Forgetting}) }

// forgetSome leaves its own deadline, which is the key's first, until all else has gone.
func forgetSome(c *call.Call, own Deadline) error {
	stores := []string{streamDeadlines, WallDeadlines, Idling, Pending}
	for _, store := range c.Listener().Stores {
		if store.Due != nil || store.Sweep != nil {
			stores = append(stores, store.Name)
		}
	}
	left := forgetAtOnce
	for _, name := range stores {
		store := call.State[struct{}]{Call: c, Name: name}
		for field := range store.From("") {
			if name == streamDeadlines && field == own.field() || endsEntries(c, name, field) {
				continue
			}
			if left--; left < 0 {
				return nil
			}
			if err := store.Delete(field); err != nil {
				return err
			}
		}
	}
	e := begin(c)
	e.cancel(&own)
	e.head = head{onStream: firstAt(e.firstField(streamDeadlines, "")), onWall: firstAt(e.firstField(WallDeadlines, ""))}
	return e.end()
}

// endsEntries reports whether one of the framework's entries is there for a value or map to expire. Those stay.
func endsEntries(c *call.Call, name, field string) bool {
	if name == streamDeadlines || name == WallDeadlines {
		a := parse(field)
		if name, field = a.Store, a.ID; name == Expiring {
			return true
		}
	}
	return name == Idling && c.Listener().Store(field) != nil && c.Listener().Store(field).Expiry > 0
}
