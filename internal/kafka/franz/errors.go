package franz

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/headwater/headwater/internal/kafka"
)

// classify marks an error with its kind, if it has one.
func classify(err error) error {
	if untrusted(err) {
		return kafka.WithKind(kafka.ErrUntrusted, err)
	}
	if e, ok := errors.AsType[*kerr.Error](err); ok {
		for kind, codes := range kinds {
			if slices.Contains(codes, e) {
				return kafka.WithKind(kind, err)
			}
		}
	}
	return err
}

var kinds = map[error][]*kerr.Error{
	kafka.ErrUnauthenticated: {kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState},
	kafka.ErrUnauthorized: {kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed,
		kerr.ClusterAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed},
	kafka.ErrNoAssignor: {kerr.InconsistentGroupProtocol},
	kafka.ErrInvalid: {kerr.InvalidSessionTimeout, kerr.InvalidTransactionTimeout, kerr.InvalidReplicationFactor,
		kerr.InvalidPartitions, kerr.InvalidConfig, kerr.PolicyViolation, kerr.InvalidTopicException,
		kerr.OffsetMetadataTooLarge, kerr.UnsupportedAssignor},
	kafka.ErrCompression: {kerr.UnsupportedCompressionType, kerr.UnsupportedForMessageFormat},
	kafka.ErrTooLarge:    {kerr.MessageTooLarge, kerr.RecordListTooLarge},
	kafka.ErrRebalancing: {kerr.IllegalGeneration, kerr.RebalanceInProgress, kerr.UnknownMemberID,
		kerr.StaleMemberEpoch, kerr.FencedMemberEpoch},
}

func untrusted(err error) bool {
	if _, ours := errors.AsType[*tls.CertificateVerificationError](err); ours {
		return true
	}
	// The broker's refusal is a TLS alert, whose type is not exported.
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}

// errLost is a commit that was not tried.
var errLost = kafka.WithKind(kafka.ErrRebalancing, errors.New("the partitions have gone to another member"))

// passing is an error after which the library tries again.
type passing string

func (p passing) Error() string { return string(p) }

// Temporary is what the library asks.
func (passing) Temporary() bool { return true }

// refusal is the error of a response, with the broker's own words if it has any.
func refusal(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err != nil && message != nil && *message != "" {
		return fmt.Errorf("%w (%s)", err, *message)
	}
	return err
}
