// Package postgres is PostgreSQL, through pgx, as a [sqldb.Driver].
package postgres

import (
	"database/sql"
	"database/sql/driver"
	_ "embed"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/headwater/headwater/internal/sqldb"
)

//go:embed version1.sql
var version1 string

// Driver is never changed.
var Driver = &sqldb.Driver{
	System:     "postgresql",
	Schemes:    []string{"postgres", "postgresql"},
	Connector:  newConnector,
	Classify:   classify,
	Migrations: []string{version1},
	// The number is "headwatr" in ASCII. A replica that freezes must not keep the others from starting.
	LockTables:         `SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT pg_advisory_xact_lock(7522525836719780978)`,
	CountVersionTables: `SELECT count(to_regclass('headwater_version'))`,
	Numbers:            `SELECT unnest(CAST($1 AS bigint[])) AS value`,
	List:               func(numbers []int64) any { return numbers },
	Fence:              fence,
	AddRows:            `INSERT INTO headwater_inbox (partition_id, record_offset, effects) SELECT $1, * FROM unnest(CAST($2 AS bigint[]), CAST($3 AS bytea[]))`,
	// The number is "head" in ASCII.
	LockShared: `SELECT pg_advisory_xact_lock_shared(1751474532, CAST(CAST($1 AS bigint) % 2147483647 AS integer))`,
	AwaitLocks: `SELECT pg_advisory_xact_lock(1751474532, CAST(CAST($1 AS bigint) % 2147483647 AS integer))`,
	// A session that waits for its client is not one whose commit waits for a standby.
	EndFormer: `SELECT pg_terminate_backend(pid)
		FROM pg_stat_activity, regexp_match(application_name, ' #(\d{1,18})[.](\d{1,18})[.]\w+$') tag,
			unnest(CAST($1 AS bigint[]), CAST($2 AS bigint[])) owner (name, number)
		WHERE datname = current_database() AND usename = session_user AND xact_start IS NOT NULL
			AND wait_event_type = 'Client' AND state_change < now() - interval '1 second'
			AND CAST(tag[1] AS bigint) = owner.name AND CAST(tag[2] AS bigint) < owner.number`,
}

// fence divides by zero, because only an error keeps the commit behind it from running.
func fence(condition string, level int) string {
	if sql.IsolationLevel(level) <= sql.LevelReadCommitted {
		return `SELECT 1 / count(*) FROM headwater_partitions WHERE id = $1 AND ` + condition
	}
	// The snapshot may be old. A lock on a row that has changed since is a serialisation failure.
	return `SELECT 1 / count(*) FROM (SELECT FROM headwater_partitions WHERE id = $1 AND ` + condition + ` FOR SHARE) fence`
}

func newConnector(url string) (driver.Connector, error) {
	// Otherwise a part of the password would pass for the host or the database, which errors name.
	_, rest, _ := strings.Cut(url, "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 && strings.ContainsAny(rest[:at], "@/?#") {
		return nil, errors.New("it has an @ after the host's, or a password with one of @ / ? #; write those as %40 %2F %3F %23")
	}
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, explain(url)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "headwater"
	}
	// A statement that outlasts its context is cancelled on the server, where it may hold locks.
	config.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: time.Second}
	}
	return &connector{config: config, ownMode: strings.Contains(url, "default_query_exec_mode=")}, nil
}

// explain parses the URL again without its secrets, so that the error can be shown.
func explain(url string) error {
	scheme, rest, _ := strings.Cut(url, "://")
	rest, query, _ := strings.Cut(rest[strings.LastIndex(rest, "@")+1:], "?")
	if !strings.Contains(strings.ToLower(query), "password") && strings.Contains(url, "@") {
		if _, err := pgx.ParseConfig(scheme + "://" + rest + "?" + query); err != nil {
			return err
		}
	}
	return errors.New("want postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS, with special characters percent-encoded")
}

// classify goes by the SQLSTATE, or by its first two characters.
func classify(err error) sqldb.Class {
	failed, ok := errors.AsType[*pgconn.PgError](err)
	if !ok && errors.Is(err, pgconn.ErrConnClosed) {
		return sqldb.Outage
	} else if !ok || len(failed.Code) != 5 {
		return sqldb.Other
	}
	// PgBouncer has one code for all its errors, and unlike the server names no routine.
	if failed.Code == "08P01" && failed.Routine == "" && !refusedLogin.MatchString(failed.Message) {
		return sqldb.Outage
	}
	if class, ok := classes[failed.Code]; ok {
		return class
	}
	return classes[failed.Code[:2]]
}

var refusedLogin = regexp.MustCompile(`authentication failed|no such (database|user)|not allowed|unsupported|SSL required|login rejected|config error`)

var classes = map[string]sqldb.Class{
	"08":    sqldb.Outage,   // connection exception
	"08P01": sqldb.Other,    // protocol violation, which a statement's arguments can cause
	"21":    sqldb.Data,     // cardinality violation
	"22":    sqldb.Data,     // data exception
	"23":    sqldb.Data,     // integrity constraint violation
	"25006": sqldb.Outage,   // read-only transaction, as on a standby
	"25P02": sqldb.Data,     // an earlier statement has failed
	"25P03": sqldb.Idle,     // idle_in_transaction_session_timeout
	"25P04": sqldb.Idle,     // transaction_timeout
	"40001": sqldb.Conflict, // serialization failure
	"40P01": sqldb.Conflict, // deadlock
	"53":    sqldb.Outage,   // out of disk, memory or connections
	"54":    sqldb.Data,     // a value too large for an index
	"55P03": sqldb.Conflict, // lock_timeout
	"57":    sqldb.Outage,   // shutting down or starting
	"57014": sqldb.Other,    // a statement was cancelled
	"58":    sqldb.Outage,   // I/O error
	"P0":    sqldb.Data,     // raised by a trigger or function
}
