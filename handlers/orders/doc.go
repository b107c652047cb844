// Package orders is what most business services do: join two topics, look something up, answer
// a query, and write to a database.
//
// events.go has the topics and their values. The files named fulfil settle each order, and
// book.go writes each payment to a database. The package imports only Headwater's public packages.
package orders
