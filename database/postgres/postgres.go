// Package postgres is PostgreSQL for package database, through pgx.
package postgres

import (
	"github.com/headwater/headwater/database"
	"github.com/headwater/headwater/internal/sqldb/postgres"
)

// Driver takes a DATABASE_URL of the form postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTIONS, with
// the options of pgx and libpq. Errors from the server are of type *pgconn.PgError.
var Driver database.Driver = postgres.Driver
