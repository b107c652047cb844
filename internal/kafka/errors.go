package kafka

import (
	"errors"
	"fmt"
)

// The kinds of error that callers tell apart. Any other is trouble that may pass.
var (
	// ErrUnauthenticated is the cluster's refusal of the client's credentials.
	ErrUnauthenticated = errors.New("the credentials were refused; check the SASL settings")
	// ErrUntrusted is either side's refusal of the other's certificate.
	ErrUntrusted    = errors.New("a certificate was refused; check the TLS settings")
	ErrUnauthorized = errors.New("an ACL is missing")
	ErrNoAssignor   = errors.New("the group's other members offer no assignor that this one does; stop them, or add cooperative-sticky to theirs")
	ErrCompression  = errors.New("the cluster refuses the records' compression; set KAFKA_PROPERTY_COMPRESSION_TYPE to gzip or none")
	// ErrInvalid is any other refusal that only a change of settings can cure.
	ErrInvalid = errors.New("the cluster refuses a setting")
	// ErrTooLarge is a record that was refused for its size.
	ErrTooLarge = errors.New("a record is too large")
	// ErrRebalancing is a commit that failed because the group moved on. That is the normal
	// case under load, and the next attempt cures it.
	ErrRebalancing = errors.New("the group has moved on")
	// ErrUnknownOutcome means that Kafka may or may not hold a transaction.
	ErrUnknownOutcome = errors.New("the outcome of a transaction is unknown")
)

// WithKind gives a client's error one of the kinds, and keeps its text.
func WithKind(kind, err error) error { return kindError{err, kind} }

type kindError struct{ err, kind error }

func (m kindError) Error() string { return m.err.Error() }

func (m kindError) Unwrap() []error { return []error{m.err, m.kind} }

// Denied reports whether the cluster refused the client's credentials or rights, or the
// client the cluster's certificate.
func Denied(err error) bool {
	return errors.Is(err, ErrUnauthenticated) || errors.Is(err, ErrUntrusted) || errors.Is(err, ErrUnauthorized)
}

// Misconfigured reports whether waiting cannot help: a setting must change.
func Misconfigured(err error) bool {
	return Denied(err) || errors.Is(err, ErrNoAssignor) || errors.Is(err, ErrCompression) || errors.Is(err, ErrInvalid)
}

// Explain adds to a refusal what to do about it.
func Explain(err error) error {
	for _, kind := range []error{ErrUnauthenticated, ErrUntrusted, ErrNoAssignor, ErrUnauthorized, ErrCompression} {
		if errors.Is(err, kind) {
			return fmt.Errorf("%w: %w", kind, err)
		}
	}
	return err
}
