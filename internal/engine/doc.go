// Package engine runs one listener. It has four parts, each the one owner of its state:
//
//	fetcher (fetch.go)          polls, and starts and pauses partitions
//	pool (pool.go)              runs turns through package process
//	committer (commit.go)       stores effects and positions, under a guarantee (guarantee.go)
//	assignment (assignment.go)  follows the group, and has partitions loaded (load.go)
//
// They meet at the partitions (assigned.go). Each of those is a state machine, package partition,
// under a lock of its own, which is never held across a handler or a request to Kafka.
package engine
