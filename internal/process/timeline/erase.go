package timeline

import (
	"errors"

	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/call"
)

// Stores names all that a key can have entries in: the listener's, and the framework's own.
func Stores(l *plan.Listener) (names []string) {
	for _, declared := range l.Stores {
		names = append(names, declared.Name)
	}
	return append(names, streamDeadlines, WallDeadlines, Idling, Expiring, Pending, Heads, WakeTimes)
}

// Erase deletes all entries of the call's key.
func Erase(c *call.Call) (err error) {
	if c.Times != nil && c.Record.Key != nil {
		// This tells the partition that the key needs no more turns.
		e := begin(c)
		e.head = head{}
		err = e.end()
	}
	for _, name := range Stores(c.Listener()) {
		entries := call.State[struct{}]{Call: c, Name: name}
		for field := range entries.From("") {
			if failed := entries.Delete(field); failed != nil {
				return errors.Join(err, failed)
			}
		}
	}
	return err
}
