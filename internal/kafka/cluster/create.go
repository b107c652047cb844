package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
)

// createMissing creates those whose source exists. They are read back in the next round,
// because another replica may have been first.
func (c *Cluster) createMissing(ctx context.Context, missing []*spec) error {
	for _, p := range missing {
		if err := c.learnOrigins(ctx, p); err != nil {
			return err
		}
	}
	if !c.CreateTopics {
		return c.refuseMissing(ctx, missing)
	}
	awaits := func(p *spec) bool { return c.AwaitInputs && p.readOnly() && !p.exists }
	var inputs []*spec
	for _, p := range missing {
		if p.found {
			return refusal{fmt.Errorf("topic %s has been deleted", p.topic.Name)}
		} else if awaits(p) {
			inputs = append(inputs, p)
			continue
		} else if p.source != nil && !p.source.exists || p.declared.Partitions == 0 && slices.ContainsFunc(p.partners, awaits) {
			// Its partition count is not known yet. An output does not wait like this, since two
			// services may each read what the other writes.
			continue
		}
		if err := c.create(ctx, p); err != nil {
			return err
		}
	}
	if len(inputs) > 0 {
		c.await(ctx, inputs)
		return errAwaited
	}
	c.awaited.Store(nil)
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
	if errors.Is(err, kafka.ErrInvalid) {
		return fmt.Errorf("%w; it was to have %s, and app.Topics can declare other values", err, r.Details())
	} else if err != nil {
		return err
	}
	log.Info("created topic", zap.Int("partitions", r.Partitions))
	if near := c.suggestion(ctx, p); near != "" {
		log.Warn("created a topic that this service only reads, as it does in development" + near)
	}
	return nil
}

// configs lists the wanted one, and then those that do without what the framework only prefers.
// Managed clusters refuse segment.bytes, and a max.message.bytes above their ceiling, with no
// code that says which. What the service has declared is never given up.
func (c *Cluster) configs(p *spec, wanted map[string]string) []map[string]string {
	all := []map[string]string{wanted}
	ours := func(name string) bool { return wanted[name] != "" && p.declared.Config[name] == "" }
	if ours(maxMessageBytes) && p.source == nil {
		all = append(all, without(wanted, maxMessageBytes))
	} else if ours(maxMessageBytes) {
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
	for _, config := range slices.Clone(both) {
		plain := maps.Clone(config)
		maps.DeleteFunc(plain, func(name, _ string) bool { return ours(name) && (name == minCompactionLag || name == maxCompactionLag) })
		both = append(both, plain)
	}
	return both
}

func without(config map[string]string, name string) map[string]string {
	config = maps.Clone(config)
	delete(config, name)
	return config
}
