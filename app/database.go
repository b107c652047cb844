package app

import (
	"fmt"

	"github.com/headwater/headwater/internal/handle/inbox"
	"github.com/headwater/headwater/internal/plan"
)

// attachInbox gives the app's database, which may be nil, to the listeners that declare it.
func attachInbox(listeners []*plan.Listener, database inbox.Inbox) error {
	for _, l := range listeners {
		if !l.Transactional {
			continue
		}
		if l.Inbox = database; database == nil {
			return fmt.Errorf("listener %s: database.Transactional needs a database; add database.Module to the app", l.Group)
		}
	}
	return nil
}
