package source

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// NewMember returns one that joins the group, unless the listener's partitions are fixed.
func (t *Topics) NewMember(config kafka.Config, group kafka.Group, clientID string, rebalances kafka.RebalanceListener) (kafka.Member, error) {
	if t.listener.Partitions == nil {
		return t.cluster.Client.NewMember(config.As(clientID), group, rebalances)
	}
	m := &fixedMember{client: t.cluster.Client, config: config, admin: t.cluster.Admin, group: group.Name, listener: rebalances}
	for _, name := range t.listener.Topics {
		topic := t.clusters.Topic(name)
		if last, n := slices.Max(t.listener.Partitions), topic.Facts().Partitions; last >= n {
			return nil, fmt.Errorf("listener.Partitions names partition %d, but topic %s has only 0 to %d", last, topic.Name, n-1)
		}
		for _, p := range t.listener.Partitions {
			m.partitions = append(m.partitions, record.TopicPartition{Topic: topic.Name, Partition: p})
		}
	}
	var err error
	m.Reader, err = t.cluster.Client.NewReader(config.ForTailing(), group.Name, m.partitions[0].Topic)
	return m, err
}

// fixedMember has its partitions for good. It keeps its commits under a group's name, and never joins that.
type fixedMember struct {
	kafka.Reader
	client     kafka.Client
	config     kafka.Config
	admin      kafka.Admin
	group      string
	partitions []record.TopicPartition
	listener   kafka.RebalanceListener
}

func (m *fixedMember) Subscribe(topics []string) error {
	m.listener.Assigned(slices.DeleteFunc(slices.Clone(m.partitions), func(id record.TopicPartition) bool { return !slices.Contains(topics, id.Topic) }))
	return nil
}

func (m *fixedMember) Committed(ctx context.Context, partitions []record.TopicPartition) ([]record.Commit, error) {
	return m.admin.Committed(ctx, m.group, partitions)
}

func (m *fixedMember) Commit(ctx context.Context, p kafka.Positions) error {
	if !p.Owned() {
		return kafka.ErrRebalancing
	}
	err := m.admin.Commit(ctx, m.group, p.Commits)
	if errors.Is(err, kafka.ErrRebalancing) {
		return m.notAlone()
	}
	return err
}

func (m *fixedMember) notAlone() error {
	return kafka.WithKind(kafka.ErrInvalid, fmt.Errorf("group %s has members, so it cannot keep the commits of fixed partitions; use another listener.Group", m.group))
}

// NewTransactor asks for members itself, since brokers take a transaction's commits in spite of them.
func (m *fixedMember) NewTransactor(ctx context.Context, id string, o kafka.ProducerOptions) (kafka.Transactor, error) {
	if members, err := m.admin.Members(ctx, m.group); err != nil {
		return nil, err
	} else if len(members) > 0 {
		return nil, m.notAlone()
	}
	return m.client.NewTransactor(ctx, m.config, m.group, id, o)
}
