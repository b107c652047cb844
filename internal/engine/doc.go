// Package engine runs one listener. It has four parts, each the one owner of its state:
//
//	fetcher (fetch.go)          reads through package source, and starts and pauses partitions
//	pool (pool.go)              runs turns through package process
//	committer (commit.go)       takes cuts, and stores them through package commit
//	assignment (assignment.go)  follows the group, and has partitions loaded (load.go)
//
// They meet at the partitions (assigned.go). Each of those is a state machine, package partition,
// under a lock of its own, which is never held across a handler or a request to Kafka.
package engine
