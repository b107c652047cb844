// Package linked names the one Kafka client that a build links: confluent-kafka-go
// with cgo, and franz-go without cgo or with the build tag franz.
//
// It may import kafka and its two implementations.
package linked
