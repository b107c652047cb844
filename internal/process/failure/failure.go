// Package failure names the ways in which handling a record can fail, and says
// which of them another attempt could cure.
//
// It imports only the standard library.
package failure

import (
	"errors"
	"time"
)

// Kind is the class of a failure. It appears in metrics and in dead letters.
type Kind string

// The kinds of failure.
const (
	HandlerError Kind = "HandlerError"
	Panic        Kind = "Panic"
	Timeout      Kind = "Timeout"
	Permanent    Kind = "Permanent"
	Undecodable  Kind = "Undecodable"
	Unroutable   Kind = "Unroutable"
	Late         Kind = "Late"
	// Unavailable is no fault of the record, so it uses up no attempt.
	Unavailable Kind = "Unavailable"
)

// Retriable reports whether another attempt could succeed.
func (k Kind) Retriable() bool { return k == HandlerError || k == Panic || k == Timeout }

// Error is an error with its kind.
type Error struct {
	Kind Kind
	Err  error
	// Stack is set for a panic.
	Stack []byte
	// After, unless 0, replaces the back-off before the next attempt.
	After time.Duration
}

// New gives err a kind.
func New(kind Kind, err error) *Error { return &Error{Kind: kind, Err: err} }

// OfCodec gives a kind to an error from encoding or decoding, unless the format
// says that it is only unavailable.
func OfCodec(kind Kind, err error) *Error {
	if failed := Of(err); failed.Kind == Unavailable {
		return failed
	}
	return New(kind, err)
}

// Of classifies what a handler returned, keeping the text of any wrapping.
func Of(err error) *Error {
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{Kind: inner.Kind, Err: err, Stack: inner.Stack, After: inner.After}
	}
	return New(HandlerError, err)
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }
