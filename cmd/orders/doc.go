// Orders runs the services that settle orders and book their payments.
//
// The command only parses flags: the services are in handlers/orders.
package main
