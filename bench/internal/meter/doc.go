// Package meter is what the runner and a contender say to each other: a Plan in
// the environment, and Reports on standard output. Meter.java is its twin for
// the JVM. It imports no Kafka client, so that each contender links only its own.
package meter
