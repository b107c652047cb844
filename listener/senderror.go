package listener

import (
	"errors"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan/topology"
	"github.com/headwater/headwater/internal/process/failure"
)

// The kinds of a [Producer]'s error, for errors.Is. The cause is wrapped too.
var (
	// ErrBadRecord is a record that can never be sent: it cannot be encoded, is too large,
	// lacks the key that its topic needs, or is for a topic that is not declared.
	ErrBadRecord = topology.ErrBadRecord
	// ErrRefused lasts until credentials, an ACL or a setting are changed.
	ErrRefused = errors.New("the cluster refuses the producer")
	// ErrUnavailable is trouble that may pass: Kafka or the Schema Registry did not answer
	// before the context ended or the app stopped. The record may still arrive.
	ErrUnavailable = errors.New("the record was not acknowledged")
)

// sendError gives a sender's error its kind.
func sendError(err error) error {
	switch {
	case err == nil || errors.Is(err, ErrBadRecord):
		return err
	case errors.Is(err, kafka.ErrTooLarge):
		return kafka.WithKind(ErrBadRecord, err)
	case kafka.Misconfigured(err):
		return kafka.WithKind(ErrRefused, err)
	}
	return kafka.WithKind(ErrUnavailable, err)
}

// encodeError gives a format's error its kind.
func encodeError(err error) error {
	if failure.Of(err).Kind == failure.Unavailable {
		return kafka.WithKind(ErrUnavailable, err)
	}
	return kafka.WithKind(ErrBadRecord, err)
}
