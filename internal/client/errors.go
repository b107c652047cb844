package client

import (
	"errors"
	"slices"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

func hasCode(err error, codes ...kafka.ErrorCode) bool {
	e, ok := errors.AsType[kafka.Error](err)
	return ok && slices.Contains(codes, e.Code())
}

// Denied reports whether the cluster refused the client's credentials or rights.
func Denied(err error) bool {
	return hasCode(err, kafka.ErrAuthentication, kafka.ErrSaslAuthenticationFailed,
		kafka.ErrTopicAuthorizationFailed, kafka.ErrGroupAuthorizationFailed,
		kafka.ErrClusterAuthorizationFailed, kafka.ErrTransactionalIDAuthorizationFailed)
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
