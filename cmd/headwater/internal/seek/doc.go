// Package seek owns moving a stopped group's commits, and emptying its state
// along with them.
//
// It may import remote.
package seek
