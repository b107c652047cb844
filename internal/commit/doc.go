// Package commit stores what handlers have done, with the positions that it brings their listener to:
// at least once, or exactly once in a transaction. Package inbox extends that to a database.
//
// It knows nothing of workers or of a partition's queues.
package commit
