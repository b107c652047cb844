package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
)

// createMissing creates those whose source exists. They are read back in the next round,
// because another replica may have been first.
func (c *Cluster) createMissing(ctx context.Context, missing []*spec) error {
	if !c.CreateTopics {
		return c.refuseMissing(ctx, missing)
	}
	for _, p := range missing {
		if p.found {
			return refusal{fmt.Errorf("topic %s has been deleted", p.topic.Name)}
		} else if p.source != nil && !p.source.exists {
			continue
		}
		if err := c.create(ctx, p); err != nil {
			return err
		}
	}
	return errNotVisible
}

func (c *Cluster) refuseMissing(ctx context.Context, missing []*spec) error {
	var lines strings.Builder
	for _, p := range missing {
		fmt.Fprintf(&lines, "\n  %s: %s%s", p.topic.Name, c.requirement(p).Details(), c.suggestion(ctx, p))
	}
	return refusal{errors.New("these topics do not exist, and KAFKA_CREATE_TOPICS is false:" + lines.String())}
}

func (c *Cluster) create(ctx context.Context, p *spec) (err error) {
	r, log := c.requirement(p), c.Config.Log.With(zap.String("topic", p.topic.Name))
	var refused error
	for _, config := range c.configs(p, r.Config) {
		err = c.Admin.Create(ctx, r.Name, r.Partitions, cmp.Or(r.ReplicationFactor, -1), config)
		if err == nil && refused != nil {
			log.Warn("the cluster refused the topic's usual settings, so it has others", zap.Any("wanted", r.Config), zap.Any("config", config), zap.Error(refused))
		}
		if !errors.Is(err, kafka.ErrInvalid) {
			break
		}
		refused = cmp.Or(refused, err)
	}
	if err != nil {
		return err
	}
	log.Info("created topic", zap.Int("partitions", r.Partitions))
	if r.ReadOnly && !c.Disposable {
		log.Warn("created a topic that this service only reads, so it stays empty if its name is misspelt" + c.suggestion(ctx, p))
	}
	return nil
}

// configs lists the wanted one, and then those that do without what the framework only prefers.
// Managed clusters refuse segment.bytes, and a max.message.bytes above their ceiling, with no
// code that says which. What the service has declared is never given up.
func (c *Cluster) configs(p *spec, wanted map[string]string) []map[string]string {
	all := []map[string]string{wanted}
	ours := func(name string) bool { return wanted[name] != "" && p.declared.Config[name] == "" }
	if ours(maxMessageBytes) {
		_, sourceBytes := c.limits(p.source)
		asSource := maps.Clone(wanted)
		asSource[maxMessageBytes] = strconv.Itoa(sourceBytes)
		all = append(all, asSource, without(wanted, maxMessageBytes))
	}
	if !ours(segmentBytes) {
		return all
	}
	var both []map[string]string
	for _, config := range all {
		both = append(both, config, without(config, segmentBytes))
	}
	return both
}

func without(config map[string]string, name string) map[string]string {
	config = maps.Clone(config)
	delete(config, name)
	return config
}
