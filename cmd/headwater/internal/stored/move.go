package stored

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/order"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/state/changelog"
)

// Request says where to move a group's state.
type Request struct {
	Group string
	// Topics are those that the group reads. Empty means all for which it has commits.
	Topics []string
	// Partitions is 0 for the count that the topics have.
	Partitions  int32
	Partitioner kafka.Partitioner
	DryRun      bool
}

// Move is what a request comes to.
type Move struct {
	Group   string   `json:"group"`
	Applied bool     `json:"applied"`
	Topics  []string `json:"topics"`
	From    int32    `json:"from"`
	To      int32    `json:"to"`
	// Entries counts those that change their partition.
	Entries int `json:"entries"`
	// Unread and DeadLetters count the records that would reach a partition which no longer has their key's state.
	Unread      int `json:"unread"`
	DeadLetters int `json:"dead_letters"`

	changelog   string
	partitioner kafka.Partitioner
	group       remote.Group
}

// Prepare works a request out, and moves nothing.
func Prepare(ctx context.Context, c *remote.Cluster, r Request) (_ *Move, err error) {
	m := &Move{Group: r.Group, To: r.Partitions, partitioner: r.Partitioner}
	topic, spans, err := Changelog(ctx, c, r.Group)
	if err != nil {
		return nil, err
	} else if m.group, err = c.Group(ctx, r.Group); err != nil {
		return nil, err
	}
	m.changelog, m.From = topic, cmp.Or(int32(m.group.Commits[topic][0]), int32(len(spans)))
	if m.group.Commits[topic] != nil && !r.DryRun {
		// A run that was killed has left its transaction open, and reading would wait for that.
		t, err := m.takeOver(ctx, c)
		if err != nil {
			return nil, err
		}
		t.Close()
	}
	if m.Topics = r.Topics; len(r.Topics) == 0 {
		m.Topics = slices.DeleteFunc(m.group.Topics(), func(name string) bool { return name == topic })
	}
	for _, source := range m.Topics {
		has, err := c.Spans(ctx, source)
		if err != nil {
			return nil, err
		}
		n := int32(len(has))
		if m.To = cmp.Or(m.To, n); n > m.To || n < m.To && r.Partitions == 0 {
			return nil, fmt.Errorf("topic %s has %d partitions, not %d: give --partitions, with at least the most that any of the group's topics has", c.Full(source), n, m.To)
		}
	}
	if m.To < int32(len(spans)) {
		return nil, fmt.Errorf("the state has %d partitions, and Kafka cannot take any away: give --partitions %d or more", len(spans), len(spans))
	}
	if m.To == m.From && m.group.Commits[topic] == nil {
		return m, nil
	}
	return m, cmp.Or(m.countEntries(ctx, c, spans), m.countRecords(ctx, c))
}

func (m *Move) home(key []byte) int32 { return m.partitioner.Of(key, m.To) }

func (m *Move) leaves(e Entry) bool {
	return e.Key != changelog.RebuildKey && e.Key != changelog.InputsKey && e.Store != order.Store && m.home([]byte(e.Record)) != e.Partition
}

func (m *Move) countEntries(ctx context.Context, c *remote.Cluster, spans remote.Spans) error {
	for p, span := range spans {
		entries, err := Read(ctx, c, m.changelog, remote.Spans{p: span}, func(e Entry) (bool, bool) { return m.leaves(e), false })
		if err != nil {
			return err
		}
		for _, e := range entries {
			if m.partitioner.Of([]byte(e.Record), m.From) != p {
				return fmt.Errorf("key %.100q has its state in partition %d, which is not where %s puts it: give the producers' --partitioner", e.Record, p, m.partitioner.Name)
			}
		}
		m.Entries += len(entries)
	}
	return nil
}

func (m *Move) countRecords(ctx context.Context, c *remote.Cluster) error {
	for _, source := range m.Topics {
		spans, err := c.Spans(ctx, source)
		if err != nil {
			return err
		}
		for p, span := range spans {
			span.Start = max(span.Start, m.group.Commits[source][p])
			spans[p] = span
		}
		err = c.Read(ctx, source, spans, func(r *kgo.Record) error {
			foreign := slices.ContainsFunc(r.Headers, func(h kgo.RecordHeader) bool {
				return h.Key == deadletter.ForGroupHeader && string(h.Value) != c.Full(m.Group)
			})
			if r.Key != nil && !foreign && m.home(r.Key) != r.Partition {
				m.Unread++
			}
			return nil
		})
		if err = cmp.Or(err, m.countLetters(ctx, c, source)); err != nil {
			return err
		}
	}
	return nil
}

func (m *Move) countLetters(ctx context.Context, c *remote.Cluster, source string) error {
	topic, err := letters.Open(ctx, c.ForLetters(), c.Naming, source)
	if errors.Is(err, remote.ErrNoTopic) {
		return nil
	} else if err != nil {
		return err
	}
	return topic.Each(ctx, letters.Selection{Group: m.Group}, func(l letters.Letter) error {
		if l.Replayed.IsZero() && l.Dismissed.IsZero() && l.Record.Key != nil && m.home(l.Record.Key) != l.Failure.Partition {
			m.DeadLetters++
		}
		return nil
	})
}

const (
	entriesAtOnce = 2000
	moveTimeout   = time.Minute
)

// Apply carries the move out. A mark among the group's commits keeps the service from starting
// until all is done, and each step can be taken again, so a run that was cut short is repeated.
func (m *Move) Apply(ctx context.Context, c *remote.Cluster) error {
	if m.To == m.From && m.group.Commits[m.changelog] == nil {
		return nil
	} else if len(m.group.Members) > 0 {
		return remote.Running(m.Group)
	}
	t, err := m.takeOver(ctx, c)
	if err != nil {
		return err
	}
	defer t.Close()
	for _, step := range []func(context.Context, *remote.Cluster, *remote.Transactor) error{m.mark, m.grow, m.start, m.moveEntries, m.unmark} {
		if err := step(ctx, c, t); err != nil {
			return fmt.Errorf("%w\nrun the command again to finish", err)
		}
	}
	m.Applied = true
	return nil
}

func (m *Move) takeOver(ctx context.Context, c *remote.Cluster) (*remote.Transactor, error) {
	config, err := c.TopicConfig(ctx, m.changelog)
	if err != nil {
		return nil, err
	}
	return c.TakeOver(ctx, m.Group+"-repartition", moveTimeout, config)
}
