// Package lag owns the measuring of how far behind a group is, and how fast
// that changes.
//
// It may import remote, wire, order and plan.
package lag
