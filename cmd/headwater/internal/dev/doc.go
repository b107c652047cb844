// Package dev owns a development run: the embedded broker, and the replicas of
// a service built from source.
//
// It may import broker and child.
package dev
