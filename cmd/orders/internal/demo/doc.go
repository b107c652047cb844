// Package demo runs both services of the orders example on an embedded broker and a SQLite file,
// kills replicas under load, and checks every outcome, row and emit.
//
// shop.go makes the records and knows what must come of them, and verdict.go has the checks.
package demo
