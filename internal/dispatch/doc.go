// Package dispatch decides what one turn at a record comes to: wait, call the
// handler, retry, or leave for a retry or dead-letter topic. It owns no goroutine
// and no client, so the engine and package listenertest run the same code.
//
// It may import call, deadletter, metrics, tracing and what they do.
package dispatch
