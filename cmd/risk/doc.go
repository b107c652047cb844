// Risk runs the service that decides on card payments.
//
// The command only parses flags: the service is in handlers/risk.
package main
