// Package sqlite is SQLite, without cgo, as a [sqldb.Driver].
package sqlite

import (
	"context"
	"database/sql/driver"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/headwater/headwater/internal/sqldb"
)

//go:embed version1.sql
var version1 string

// Driver is never changed.
var Driver = &sqldb.Driver{
	System:             "sqlite",
	Schemes:            []string{"sqlite"},
	DefaultURL:         "sqlite:headwater.db",
	Connector:          newConnector,
	Classify:           classify,
	OneWriter:          true,
	Migrations:         []string{version1},
	CountVersionTables: `SELECT count(*) FROM sqlite_schema WHERE name = 'headwater_version'`,
	Numbers:            `SELECT value FROM json_each($1)`,
	List: func(numbers []int64) any {
		// Numbers always encode.
		list, _ := json.Marshal(numbers)
		return string(list)
	},
	// A writer sees all commits. The row that this adds, if any, breaks a constraint.
	Fence: func(condition string, _ int) string {
		return `INSERT INTO headwater_inbox (partition_id) SELECT NULL WHERE NOT EXISTS (SELECT 1 FROM headwater_partitions WHERE id = $1 AND ` + condition + `)`
	},
}

// options have a transaction take the write lock as it begins: one that asked later would fail
// at once, and not wait. A commit must be on the disk before Kafka hears of it.
const options = "?_txlock=immediate&_pragma=busy_timeout(5000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)"

// newConnector takes sqlite:PATH or sqlite://PATH.
func newConnector(location string) (driver.Connector, error) {
	_, path, _ := strings.Cut(location, ":")
	if path = strings.TrimPrefix(path, "//"); path == "" || strings.Contains(path, "?") || strings.Contains(path, ":memory:") {
		return nil, errors.New("want sqlite:PATH, with the path of a file and no options")
	}
	if dir, err := os.Stat(filepath.Dir(path)); err != nil || !dir.IsDir() {
		return nil, fmt.Errorf("there is no directory %s for the SQLite file", filepath.Dir(path))
	}
	c, err := sqlite.NewConnector("file:" + url.PathEscape(path) + options)
	return connector{c}, err
}

type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{pooled: opened.(pooled)}, nil
}

func classify(err error) sqldb.Class {
	failed, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return sqldb.Other
	}
	// The higher bits are details.
	switch failed.Code() & 0xff {
	case codes.SQLITE_CONSTRAINT, codes.SQLITE_MISMATCH, codes.SQLITE_TOOBIG:
		return sqldb.Data
	case codes.SQLITE_BUSY, codes.SQLITE_LOCKED:
		return sqldb.Conflict
	case codes.SQLITE_FULL, codes.SQLITE_IOERR, codes.SQLITE_NOMEM:
		return sqldb.Outage
	}
	return sqldb.Other
}
