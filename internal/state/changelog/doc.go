// Package changelog owns the format of the compacted topic that holds a
// listener's state, and reads a partition of it back.
//
// It may import record and kafka.
package changelog
