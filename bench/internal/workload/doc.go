// Package workload has a file for each thing that is measured: its sizes, its
// cases, and the check that a contender did all of the work.
package workload
