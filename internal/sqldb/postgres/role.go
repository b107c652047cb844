package postgres

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
)

// A handler may end under a role or a search_path with which Headwater's tables cannot be written. They are then set aside
// for Headwater's statements, and restored before the commit, so that deferred triggers run as the handler meant them to.
const (
	setAside = `SELECT set_config('headwater.user', current_setting('session_authorization'), true), set_config('headwater.role', current_setting('role'), true),
		set_config('headwater.path', current_setting('search_path'), true),
		set_config('session_authorization', NULL, true), set_config('role', NULL, true), set_config('search_path', NULL, true)`
	restore = `SELECT set_config('session_authorization', current_setting('headwater.user'), true), set_config('role', current_setting('headwater.role'), true),
		set_config('search_path', current_setting('headwater.path'), true)`
)

// noteRefusal takes the failure of one of Headwater's statements. Setting aside costs a round trip, so it begins with the first that needs it.
func (c *connector) noteRefusal(err error) {
	const insufficientPrivilege, undefinedTable = "42501", "42P01"
	if failed, ok := errors.AsType[*pgconn.PgError](err); ok && (failed.Code == insufficientPrivilege || failed.Code == undefinedTable) {
		c.resets.Store(true)
	}
}
