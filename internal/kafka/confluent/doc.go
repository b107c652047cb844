// Package confluent implements package kafka on confluent-kafka-go. It sets the
// properties that the guarantees rest on, and holds every workaround for librdkafka.
// Without cgo it is empty.
//
// It may import kafka and record.
package confluent
