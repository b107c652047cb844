package franz

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// member implements [kafka.Member].
type member struct {
	// The reader's client also carries the commits. A request that is given up closes its
	// connection, which must not be the one for heartbeats.
	*reader
	group kafka.Group
	// membership takes part in the group, and fetches nothing.
	membership *kgo.Client
	assignment *assignment
	topics     []string
	watching   sync.WaitGroup
}

// NewMember makes a consumer that joins its group when it subscribes.
func (c Client) NewMember(config kafka.Config, g kafka.Group, l kafka.RebalanceListener) (kafka.Member, error) {
	connector, err := c.connector(config)
	if err != nil {
		return nil, err
	}
	r, err := newReader(connector)
	if err != nil {
		return nil, err
	}
	m := &member{reader: r, group: g, assignment: newAssignment(r, l)}
	if m.membership, err = connector.newClient(m.options()...); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	m.watching.Go(m.watchErrors)
	return m, nil
}

func (m *member) options() []kgo.Opt {
	options := []kgo.Opt{
		kgo.ConsumerGroup(m.group.Name),
		kgo.DisableAutoCommit(),
		kgo.OnPartitionsAssigned(m.assignment.assigned),
		kgo.OnPartitionsRevoked(m.assignment.revoked),
		kgo.OnPartitionsLost(m.assignment.lost),
		// With no offsets, the library fetches nothing.
		kgo.AdjustFetchOffsetsFn(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return nil, nil
		}),
		kgo.RebalanceTimeout(m.RebalanceTimeout()),
		kgo.HeartbeatInterval(m.heartbeat),
		kgo.WithLogger(groupLogger{newLogger(m.Log, m.logLevel), m}),
		// The library gives up its partitions once a heartbeat has failed, so that must
		// take as long as the session does.
		kgo.Dialer(m.connectPatiently),
		kgo.AlwaysRetryEOF(),
		kgo.RequestRetries(math.MaxInt32),
		kgo.RetryTimeoutFn(m.retryTimeout),
		kgo.RequestTimeoutOverhead(min(m.socketTimeout, max(time.Second, m.sessionTimeout()/3))),
	}
	if m.instanceID != "" {
		options = append(options, kgo.InstanceID(m.instanceID))
	}
	if m.group.KIP848 {
		return append(options, kgo.ServerSideBalancer(), kgo.Balancers(m.remoteBalancer...), kgo.WithHooks(noFallback{m.reader}))
	}
	return append(options, kgo.SessionTimeout(m.group.SessionTimeout), kgo.Balancers(m.balancers...))
}

// sessionTimeout is the brokers' default under KIP-848, where they do not tell.
func (m *member) sessionTimeout() time.Duration {
	if m.group.KIP848 {
		return 45 * time.Second
	}
	return m.group.SessionTimeout
}

func (m *member) retryTimeout(key int16) time.Duration {
	if key == kmsg.LeaveGroup.Int16() || key == kmsg.Metadata.Int16() {
		return 2 * time.Second
	}
	return m.sessionTimeout()
}

// connectPatiently hides why a broker cannot be reached. The library does not wait
// for one that refuses connections.
func (m *member) connectPatiently(ctx context.Context, network, addr string) (net.Conn, error) {
	conn, err := m.connect(ctx, network, addr)
	if err != nil && !untrusted(err) && ctx.Err() == nil {
		err = &net.OpError{Op: "dial", Err: passing(strings.TrimPrefix(err.Error(), "dial "))}
	}
	return conn, err
}

// watchErrors runs until Close. The library queues the group's errors as fetches, and
// joins again after each.
func (m *member) watchErrors() {
	for {
		fetches := m.membership.PollFetches(context.Background())
		if fetches.IsClientClosed() {
			return
		}
		fetches.EachError(func(_ string, _ int32, err error) {
			if errors.Is(err, kerr.FencedInstanceID) || errors.Is(err, kerr.UnreleasedInstanceID) {
				m.fail(fmt.Errorf("another member has this group.instance.id: %w", err))
			} else {
				m.notice("taking part in the group", err)
			}
		})
	}
}

// Subscribe replaces the member's topics.
func (m *member) Subscribe(topics []string) error {
	m.membership.AddConsumeTopics(topics...)
	m.expect(topics...)
	if gone := slices.DeleteFunc(m.topics, func(t string) bool { return slices.Contains(topics, t) }); len(gone) > 0 {
		m.membership.PurgeTopicsFromConsuming(gone...)
	}
	m.topics = slices.Clone(topics)
	return nil
}

// Start fetches a partition from offset, if the member has it.
func (m *member) Start(tp record.TopicPartition, offset int64) {
	m.Resume(tp, kafka.Position{Offset: offset})
}

// Resume fetches a partition from a position, if the member has it.
func (m *member) Resume(tp record.TopicPartition, at kafka.Position) { m.assignment.resume(tp, at) }

// Close leaves the group, unless the member is static.
func (m *member) Close() error {
	m.membership.Close()
	m.watching.Wait()
	return m.reader.Close()
}

// groupLogger notices a loss while partitions are being revoked. The library's callback
// for it waits until the revoke is over, so only its log tells in time.
type groupLogger struct {
	*logger
	member *member
}

// Level includes the lines about heartbeats.
func (groupLogger) Level() kgo.LogLevel { return kgo.LogLevelInfo }

// Log takes names and values in turn.
func (l groupLogger) Log(level kgo.LogLevel, message string, pairs ...any) {
	l.logger.Log(level, message, pairs...)
	if !strings.HasPrefix(message, "heartbeat errored") {
		return
	}
	for _, value := range pairs {
		if err, ok := value.(error); ok && expelled(err) {
			l.member.assignment.endSession()
		}
	}
}

// expelled reports whether the answer to a heartbeat means that the member has lost its place.
func expelled(err error) bool {
	return errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.IllegalGeneration) ||
		errors.Is(err, kerr.FencedMemberEpoch) || errors.Is(err, kerr.FencedInstanceID)
}

// noFallback ends a member under KIP-848 that the library has quietly turned into a classic one.
type noFallback struct{ reader *reader }

// OnBrokerWrite is the library's hook.
func (n noFallback) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.JoinGroup.Int16() {
		n.reader.fail(kafka.WithKind(kafka.ErrInvalid, errors.New("the brokers do not offer the group protocol \"consumer\", which needs Kafka 4")))
	}
}
