package postgres

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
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

// beginAfterPrevious sends BEGIN with the last transaction's commit, if that has yet to be sent.
func (c *conn) beginAfterPrevious(ctx context.Context) error {
	if c.previous == nil {
		return nil
	}
	_, _, err := c.follow(ctx, []bound{{StatementDescription: &pgconn.StatementDescription{SQL: c.begin}}, {StatementDescription: &pgconn.StatementDescription{SQL: c.setLocalName()}}})
	return err
}

// setLocalName takes no snapshot, unlike setName, and so lets the handler go on with SET TRANSACTION or LOCK.
func (c *conn) setLocalName() string { return "SET LOCAL application_name = '" + c.name + "'" }

func (c *conn) beginNow(ctx context.Context) error {
	if c.begin == "" {
		return nil
	}
	text := strings.Join(c.opening(), "; ")
	if c.sharing {
		text = strings.Replace(text, "$1", "'"+c.name+"'", 1)
	} else {
		text = strings.Replace(text, setName, c.setLocalName(), 1)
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
