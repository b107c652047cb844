// Package scheduler decides which record may run next. Records wait in lanes;
// a lane runs one record at a time, in order, and partitions take turns.
//
// It is a plain data structure: no Kafka, no locks, no goroutines.
package scheduler
