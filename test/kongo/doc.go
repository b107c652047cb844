// Package kongo holds the integration tests of the kongo command, which they
// run as real processes: the contract, exactness under hand-overs and
// failures, the simulator and the demo.
package kongo
