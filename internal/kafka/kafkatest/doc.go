// Package kafkatest is the conformance suite of package kafka. Each implementation runs it,
// on the embedded broker and on Apache Kafka, and it observes through the harness's own client.
//
// Only tests may import it.
package kafkatest
