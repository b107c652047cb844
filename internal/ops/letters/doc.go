// Package letters owns the operator's view of a dead-letter topic: selecting letters, replaying or
// dismissing each at most once, and the stored notes that make it so. The console and the
// command line both use it, each through its own [Cluster].
//
// It may import kafka, cluster, deadletter, plan and record.
package letters
