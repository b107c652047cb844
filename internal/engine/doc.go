// Package engine runs one listener. A record's way through it is
//
//	poll.go -> partition.go (ledger, scheduler) -> worker.go (dispatch) -> commit.go
//
// and a partition's is handover.go (assigned) -> load.go -> handover.go (revoked).
//
// One goroutine polls, one commits, a fixed number run handlers, and short-lived
// ones load partitions. They share Engine.mu, which is never held across a
// handler or a request to Kafka.
//
// It may import any internal package but the embedded broker and the harness.
package engine
