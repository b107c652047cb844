// Package scaffold owns the files of a new service, and how it gets the framework.
//
// It imports nothing else from Headwater.
package scaffold
