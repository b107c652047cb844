// Package failure names the ways in which handling a record can fail, and says
// which of them another attempt could cure.
//
// It imports only the standard library.
package failure

import "errors"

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
)

// Retriable reports whether another attempt could succeed.
func (k Kind) Retriable() bool { return k == HandlerError || k == Panic || k == Timeout }

// Error is an error with its kind.
type Error struct {
	Kind Kind
	Err  error
	// Stack is set for a panic.
	Stack []byte
}

// New gives err a kind.
func New(kind Kind, err error) *Error { return &Error{Kind: kind, Err: err} }

// Of classifies what a handler returned, keeping the text of any wrapping.
func Of(err error) *Error {
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{Kind: inner.Kind, Err: err, Stack: inner.Stack}
	}
	return New(HandlerError, err)
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }
