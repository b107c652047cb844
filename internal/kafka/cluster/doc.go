// Package cluster is a service's footing on its Kafka clusters: it makes sure
// that the declared topics exist, knows their limits, and sends the records that
// are produced outside any listener.
//
// It may import kafka, topology, plan and record.
package cluster
