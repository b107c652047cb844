package shadow

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// Client implements kafka.Client for one cluster. Every group, transactional id and record that is written gets the shadow's
// name. What is read is production's, but for the topics that are the shadow's own: those that it is told of, and
// those that production lacks.
//
// It embeds none of the interfaces that it implements, so that a new method cannot pass it by.
type Client struct {
	inner kafka.Client
	// prefix is KAFKA_PREFIX, and longPrefix that with the shadow's.
	prefix, longPrefix string
	// admin is the first that was made, as production sees it.
	admin atomic.Pointer[kafka.Admin]
	// own has full names, and made those of which the shadow is known to have a copy.
	own, made sync.Map
	// copies has the topic that is written in place of each.
	copies sync.Map
}

func newClient(inner kafka.Client, prefix, shadow string) *Client {
	return &Client{inner: inner, prefix: prefix, longPrefix: prefix + plan.ShadowPrefix(shadow)}
}

// copyOf names the shadow's topic, group or id.
func (c *Client) copyOf(full string) string { return c.longPrefix + strings.TrimPrefix(full, c.prefix) }

func (c *Client) owns(topic string) bool {
	_, is := c.own.Load(topic)
	return is
}

// toRead names the topic that is read for one.
func (c *Client) toRead(topic string) string {
	if c.owns(topic) {
		return c.copyOf(topic)
	}
	return topic
}

// known undoes toRead.
func (c *Client) known(topic string) string {
	if local, is := strings.CutPrefix(topic, c.longPrefix); is {
		return c.prefix + local
	}
	return topic
}

func each[T any](all []T, change func(T) T) []T {
	changed := make([]T, len(all))
	for i, item := range all {
		changed[i] = change(item)
	}
	return changed
}

func renamed(id record.TopicPartition, rename func(string) string) record.TopicPartition {
	return record.TopicPartition{Topic: rename(id.Topic), Partition: id.Partition}
}

func partitions(ids []record.TopicPartition, rename func(string) string) []record.TopicPartition {
	return each(ids, func(id record.TopicPartition) record.TopicPartition { return renamed(id, rename) })
}

func commits(all []record.Commit, rename func(string) string) []record.Commit {
	return each(all, func(commit record.Commit) record.Commit {
		commit.Topic = rename(commit.Topic)
		return commit
	})
}

func keyed[V any](all map[record.TopicPartition]V, rename func(string) string) map[record.TopicPartition]V {
	changed := make(map[record.TopicPartition]V, len(all))
	for id, value := range all {
		changed[renamed(id, rename)] = value
	}
	return changed
}

// makeCopy creates the shadow's topic after production's, unless it exists. Only a changelog's is compacted, since all other records are to be compared.
func (c *Client) makeCopy(ctx context.Context, topic string) error {
	if _, made := c.made.Load(topic); made {
		return nil
	}
	for admin, created := *c.admin.Load(), false; ; created = true {
		counts, err := admin.Partitions(ctx, []string{topic, c.copyOf(topic)})
		switch {
		case err != nil:
			return err
		case counts[c.copyOf(topic)] > 0:
			c.made.Store(topic, true)
			return nil
		case created && !clock.Sleep(ctx, 20*time.Millisecond):
			return ctx.Err()
		case !created:
			if err := c.createCopy(ctx, admin, topic, max(1, int(counts[topic]))); err != nil {
				return err
			}
		}
	}
}

func (c *Client) createCopy(ctx context.Context, admin kafka.Admin, topic string, partitions int) error {
	// What may not be read is left to the broker's defaults.
	model, _ := admin.TopicConfig(ctx, topic)
	config := map[string]string{"cleanup.policy": "delete"}
	taken := []string{"max.message.bytes"}
	if c.owns(topic) {
		config["cleanup.policy"], taken = "compact", append(taken, "segment.bytes", "max.compaction.lag.ms")
	}
	full := maps.Clone(config)
	for _, name := range taken {
		if model[name] != "" {
			full[name] = model[name]
		}
	}
	err := admin.Create(ctx, c.copyOf(topic), partitions, -1, full)
	if errors.Is(err, kafka.ErrInvalid) {
		// Managed clusters refuse some of those.
		err = admin.Create(ctx, c.copyOf(topic), partitions, -1, config)
	}
	return err
}

// CheckProperty implements kafka.Client.
func (c *Client) CheckProperty(name, value string) error { return c.inner.CheckProperty(name, value) }

// NewAdmin implements kafka.Client.
func (c *Client) NewAdmin(config kafka.Config) (kafka.Admin, error) {
	inner, err := c.inner.NewAdmin(config)
	if err == nil {
		c.admin.CompareAndSwap(nil, &inner)
	}
	return admin{c, inner}, err
}

// NewMember implements kafka.Client.
func (c *Client) NewMember(config kafka.Config, group kafka.Group, l kafka.RebalanceListener) (kafka.Member, error) {
	group.Name = c.copyOf(group.Name)
	inner, err := c.inner.NewMember(config, group, rebalances{c, l})
	return member{reader{c, inner}, inner}, err
}

// NewReader implements kafka.Client.
func (c *Client) NewReader(config kafka.Config, group, topic string) (kafka.Reader, error) {
	inner, err := c.inner.NewReader(config, c.copyOf(group), c.toRead(topic))
	return reader{c, inner}, err
}

// NewSharer implements kafka.Client. A share group's position cannot be copied, so the shadow's starts at the end.
func (c *Client) NewSharer(config kafka.Config, share kafka.Share) (kafka.Sharer, error) {
	share.Group, share.FromLatest = c.copyOf(share.Group), true
	return c.inner.NewSharer(config, share)
}

// NewProducer implements kafka.Client.
func (c *Client) NewProducer(config kafka.Config, o kafka.ProducerOptions) (kafka.Producer, error) {
	inner, err := c.inner.NewProducer(config, c.options(o))
	return producer{atomicProducer{c, inner}, inner}, err
}

// NewAtomicProducer implements kafka.Client.
func (c *Client) NewAtomicProducer(ctx context.Context, config kafka.Config, id string, o kafka.ProducerOptions) (kafka.AtomicProducer, error) {
	inner, err := c.inner.NewAtomicProducer(ctx, config, c.copyOf(id), c.options(o))
	return atomicProducer{c, inner}, err
}

// NewTransactor implements kafka.Client.
func (c *Client) NewTransactor(ctx context.Context, config kafka.Config, group, id string, o kafka.ProducerOptions) (kafka.Transactor, error) {
	inner, err := c.inner.NewTransactor(ctx, config, c.copyOf(group), c.copyOf(id), c.options(o))
	return transactor{c, inner}, err
}
