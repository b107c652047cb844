// Package ledger tracks which records of one partition are finished, and turns
// that into a commit: the lowest unfinished offset, with metadata that lets the
// next owner skip the finished records above it.
//
// It is a plain data structure: no Kafka, no locks, no goroutines.
package ledger
