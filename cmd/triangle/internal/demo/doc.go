// Package demo owns `triangle demo`: it replays hours of positions to a real replica on
// the embedded broker, kills the replica midway, checks the counts and draws the run.
//
// demo.go is the script. Everything runs on the caller's goroutine, and the replica is
// watched only from outside, through Kafka.
package demo
