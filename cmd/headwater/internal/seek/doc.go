// Package seek owns moving a stopped group's commits, and emptying its state
// or taking it back along with them.
//
// It may import remote.
package seek
