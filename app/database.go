package app

import (
	"errors"
	"fmt"

	"github.com/headwater/headwater/internal/commit/inbox"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/plan/topology"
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

// writeSchema takes nil for an app with no database.
func writeSchema(schema topology.Schema, url string) error {
	if schema == nil {
		return errors.New("HEADWATER_DESCRIBE=sql: the service has no database.Module")
	}
	script, err := schema(url)
	if err == nil {
		_, err = fmt.Print(script)
	}
	return err
}
