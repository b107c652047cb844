// Package shadow runs a service beside production without touching it. The service keeps production's names, so its
// records come out the same. A [Client] stands between it and Kafka, and gives other names to all that it writes. A [Run]
// starts it from a copy of production's state and commits.
//
// It may import plan, cluster, source and what those may.
package shadow
