// Package scheduler decides which of a partition's records may run next. Records wait in
// lanes; a lane has one turn at a time, and lanes that are ready take turns.
//
// It is a plain data structure: no Kafka, no locks, no goroutines.
package scheduler
