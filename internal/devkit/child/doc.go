// Package child owns child processes that must not outlive their parent: the
// replicas of the demo and of the tests.
//
// It imports only the standard library.
package child
