// Package reference owns a second, plain implementation of Kongo's contract,
// and the comparison of a service's output with it.
//
// It is one loop over raw events in one process. It imports only the standard
// library, not even package kongo, so that a mistake in the service's rules,
// decoding or state shows up as a difference instead of cancelling out.
package reference
