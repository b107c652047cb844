//go:build cgo

package confluent

import (
	"errors"
	"slices"
	"strings"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
)

func hasCode(err error, codes ...rdkafka.ErrorCode) bool {
	e, ok := errors.AsType[rdkafka.Error](err)
	return ok && slices.Contains(codes, e.Code())
}

// classify marks an error with its kind, if it has one.
func classify(err error) error {
	switch {
	case unauthenticated(err):
		return kafka.WithKind(kafka.ErrUnauthenticated, err)
	case untrusted(err):
		return kafka.WithKind(kafka.ErrUntrusted, err)
	}
	if e, ok := errors.AsType[rdkafka.Error](err); ok {
		for kind, codes := range kinds {
			if slices.Contains(codes, e.Code()) {
				return kafka.WithKind(kind, err)
			}
		}
	}
	return err
}

var kinds = map[error][]rdkafka.ErrorCode{
	kafka.ErrUnauthorized: {rdkafka.ErrTopicAuthorizationFailed, rdkafka.ErrGroupAuthorizationFailed,
		rdkafka.ErrClusterAuthorizationFailed, rdkafka.ErrTransactionalIDAuthorizationFailed},
	kafka.ErrNoAssignor: {rdkafka.ErrInconsistentGroupProtocol},
	kafka.ErrInvalid: {rdkafka.ErrInvalidArg, rdkafka.ErrInvalidSessionTimeout, rdkafka.ErrInvalidTransactionTimeout,
		rdkafka.ErrUnsupportedFeature, rdkafka.ErrInvalidReplicationFactor, rdkafka.ErrInvalidPartitions, rdkafka.ErrInvalidConfig,
		rdkafka.ErrPolicyViolation, rdkafka.ErrTopicException, rdkafka.ErrOffsetMetadataTooLarge},
	kafka.ErrCompression: {rdkafka.ErrUnsupportedCompressionType, rdkafka.ErrUnsupportedForMessageFormat},
	kafka.ErrTooLarge:    {rdkafka.ErrMsgSizeTooLarge, rdkafka.ErrRecordListTooLarge},
	kafka.ErrRebalancing: {rdkafka.ErrIllegalGeneration, rdkafka.ErrRebalanceInProgress, rdkafka.ErrUnknownMemberID,
		rdkafka.ErrStaleMemberEpoch, rdkafka.ErrAssignmentLost},
}

// errLost is a commit that was not tried.
var errLost = kafka.WithKind(kafka.ErrRebalancing, errors.New("the partitions have gone to another member"))

func unauthenticated(err error) bool {
	// The same code covers a connection that broke during the handshake, and a
	// token source that failed. Both pass.
	return hasCode(err, rdkafka.ErrAuthentication, rdkafka.ErrSaslAuthenticationFailed) &&
		!mentions(err, "Local: ", "Failed to acquire", "no token available")
}

func untrusted(err error) bool {
	return hasCode(err, rdkafka.ErrSsl, rdkafka.ErrTransport) && mentions(err, "certificate", "unknown ca")
}

// mentions looks at librdkafka's own text, where its codes are too coarse.
func mentions(err error, phrases ...string) bool {
	e, _ := errors.AsType[rdkafka.Error](err)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(e.String(), phrase) })
}
