package postgres

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
)

const (
	setName = `SELECT set_config('application_name', $1, true)`
	// RESET ALL leaves out the user and the role. A null resets them.
	resetRole = setName + `, set_config('session_authorization', NULL, true), set_config('role', NULL, true)`
)

// CanShare implements sqldb.Sharer. Behind a pooler, RESET ALL would also undo the settings that it makes for its client.
func (c *conn) CanShare() bool { return !c.unprepared && !c.of.ownMode }

// opening returns what comes before a handler's first statement, or before the commit of a shared transaction.
// Savepoints are not released one by one. Releasing the first shows that the transaction is still the same.
func (c *conn) opening() []string {
	switch {
	case c.sharing && c.nested:
		return []string{"RESET ALL", resetRole, "SAVEPOINT headwater_call"}
	case c.sharing:
		return []string{"RESET ALL", resetRole, "RELEASE headwater_shared"}
	case c.nested:
		return []string{c.begin, setName, "SAVEPOINT headwater_shared", "SAVEPOINT headwater_call"}
	}
	return []string{c.begin, setName}
}

func (c *conn) queueBegin(batch *pgx.Batch) {
	for _, statement := range c.opening() {
		if strings.HasPrefix(statement, setName) {
			batch.Queue(statement, c.name)
		} else {
			batch.Queue(statement)
		}
	}
}

func (c *conn) beginNow(ctx context.Context) error {
	if c.begin == "" {
		return nil
	}
	name, text := "'"+c.name+"'", strings.Join(c.opening(), "; ")
	if c.sharing {
		text = strings.Replace(text, "$1", name, 1)
	} else {
		// SET takes no snapshot, and so lets the handler go on with SET TRANSACTION or LOCK.
		text = strings.Replace(text, setName, "SET LOCAL application_name = "+name, 1)
	}
	_, err := c.Conn().Exec(ctx, text)
	if err == nil || c.Conn().PgConn().TxStatus() != outside {
		c.begun(err)
	}
	return err
}

// begun follows the opening. If that has failed, the latest savepoint is another call's.
func (c *conn) begun(failed error) {
	c.begin, c.sharing, c.spoilt = "", c.nested, failed != nil || c.sharing && c.spoilt
}
