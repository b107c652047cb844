// Package letters owns the operator's view of a dead-letter topic: selecting
// letters, replaying each at most once, and the stored notes that make it so.
//
// It may import remote, wire, deadletter, record and topology.
package letters
