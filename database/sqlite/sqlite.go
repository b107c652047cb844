// Package sqlite is SQLite for package database, without cgo. It suits demos, tests, and services
// whose replicas are all on one machine.
package sqlite

import (
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/internal/sqldb/sqlite"
)

// Driver takes a DATABASE_URL of the form sqlite:PATH. In development it defaults to headwater.db in the working
// directory, or under package listenertest a new file for each test.
//
// SQLite has one writer, so handlers take turns.
var Driver database.Driver = sqlite.Driver
