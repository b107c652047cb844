// Package source is where a listener's records come from: which topics it reads, where it starts,
// whether a log is still the one that it has read, and whether keys lie where their state is.
//
// All logs are read through a [Follower]: those that a group has assigned, fixed partitions, a
// parked key's second reading, changelogs and tables. The package knows nothing of handlers or commits in progress.
package source
