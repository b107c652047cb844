package client

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func hasCode(err error, codes ...kafka.ErrorCode) bool {
	e, ok := errors.AsType[kafka.Error](err)
	return ok && slices.Contains(codes, e.Code())
}

// Denied reports whether the cluster refused the client's credentials or rights,
// or the client the cluster's certificate.
func Denied(err error) bool { return unauthenticated(err) || untrusted(err) || unauthorized(err) }

func unauthenticated(err error) bool {
	// The same code covers a connection that broke during the handshake, and a
	// token source that failed. Both pass.
	return hasCode(err, kafka.ErrAuthentication, kafka.ErrSaslAuthenticationFailed) &&
		!mentions(err, "Local: ", "Failed to acquire", "no token available")
}

func untrusted(err error) bool {
	return hasCode(err, kafka.ErrSsl, kafka.ErrTransport) && mentions(err, "certificate", "unknown ca")
}

func unauthorized(err error) bool {
	return hasCode(err, kafka.ErrTopicAuthorizationFailed, kafka.ErrGroupAuthorizationFailed,
		kafka.ErrClusterAuthorizationFailed, kafka.ErrTransactionalIDAuthorizationFailed)
}

// mentions looks at librdkafka's own text, where its codes are too coarse.
func mentions(err error, phrases ...string) bool {
	e, _ := errors.AsType[kafka.Error](err)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(e.String(), phrase) })
}

// Explain adds to a denial what to do about it.
func Explain(err error) error {
	switch {
	case unauthenticated(err):
		return fmt.Errorf("the credentials were refused; check the SASL settings: %w", err)
	case untrusted(err):
		return fmt.Errorf("a certificate was refused; check the TLS settings: %w", err)
	case hasCode(err, kafka.ErrInconsistentGroupProtocol):
		return fmt.Errorf("the group's other members offer no assignor that this one does; stop them, or add cooperative-sticky to theirs: %w", err)
	case unauthorized(err):
		return fmt.Errorf("an ACL is missing: %w", err)
	}
	return err
}

// TooLarge reports whether a record was refused for its size.
func TooLarge(err error) bool {
	return hasCode(err, kafka.ErrMsgSizeTooLarge, kafka.ErrRecordListTooLarge)
}

// Rebalancing reports whether a commit failed because the group moved on. That
// is the normal case under load, and the next attempt cures it.
func Rebalancing(err error) bool {
	return errors.Is(err, ErrAssignmentLost) || hasCode(err, kafka.ErrIllegalGeneration,
		kafka.ErrRebalanceInProgress, kafka.ErrUnknownMemberID, kafka.ErrStaleMemberEpoch, kafka.ErrAssignmentLost)
}

// ErrAssignmentLost is a commit that was not tried, because the member no longer
// owns its partitions.
var ErrAssignmentLost = errors.New("the partitions have gone to another member")

// Misconfigured reports whether waiting cannot help: a setting must change.
func Misconfigured(err error) bool {
	return Denied(err) || hasCode(err, kafka.ErrInvalidArg, kafka.ErrInvalidSessionTimeout,
		kafka.ErrInvalidTransactionTimeout, kafka.ErrInconsistentGroupProtocol, kafka.ErrUnsupportedFeature,
		kafka.ErrInvalidReplicationFactor, kafka.ErrInvalidPartitions, kafka.ErrInvalidConfig,
		kafka.ErrPolicyViolation, kafka.ErrTopicException, kafka.ErrOffsetMetadataTooLarge)
}
