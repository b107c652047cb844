// Package database holds the tests of exactly once into a database.
//
// They run on SQLite. With HEADWATER_TEST_DATABASE=postgres they start a PostgreSQL server, and
// those that need one no longer skip.
package database
