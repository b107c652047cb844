// Package find looks for a key in a service's topics, and works out how long Kafka will keep what it finds.
//
// It may import remote.
package find

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/state/changelog"
)

// Place is a topic that has the key.
type Place struct {
	Topic string `json:"topic"`
	// Records have it as their key, or are entries of its state. Mentions have it elsewhere.
	Records  int       `json:"records"`
	Mentions int       `json:"mentions"`
	Latest   time.Time `json:"latest"`
	// Until is when the last will have gone. It is zero if Stays says why none can tell.
	Until time.Time `json:"until,omitzero"`
	Stays string    `json:"stays,omitempty"`
}

// Related returns, of all topics, those that are given or go with them: their dead letters and retry topics, the
// group's changelog, and the shadows' copies of any of these.
func Related(c *remote.Cluster, all []string, group string, given []string) []string {
	related := func(topic string) bool {
		return topic == c.Naming.Changelog(group) || slices.ContainsFunc(given, func(own string) bool {
			letters := c.Naming.DeadLetters(own)
			return topic == own || topic == letters || topic == c.Naming.DeadLetters(letters) || strings.HasPrefix(topic, own+c.Naming.RetrySuffix)
		})
	}
	return slices.DeleteFunc(slices.Clone(all), func(local string) bool {
		_, topic := plan.CutShadow(local)
		return !related(topic)
	})
}

// In reads all of a topic. With mentions, it also looks inside other keys' records.
func In(ctx context.Context, c *remote.Cluster, topic, key string, mentions bool) (Place, error) {
	spans, err := c.StableSpans(ctx, topic)
	if err != nil {
		return Place{}, err
	}
	config, err := c.TopicConfig(ctx, topic)
	if err != nil {
		return Place{}, err
	}
	// Compaction keeps the last record of each key. live has those keys, and whether that one is among the found.
	p, live, tombstones, text := Place{Topic: topic}, map[string]bool{}, false, []byte(key)
	err = c.Read(ctx, topic, spans, func(r *kgo.Record) error {
		entry, notState := changelog.ParseKey(string(r.Key))
		own := string(r.Key) == key || notState == nil && entry.Record == key
		found := own || mentions && (bytes.Contains(r.Key, text) || bytes.Contains(r.Value, text) ||
			slices.ContainsFunc(r.Headers, func(h kgo.RecordHeader) bool { return bytes.Contains(h.Value, text) }))
		if _, was := live[string(r.Key)]; found || was {
			live[string(r.Key)], tombstones = found && r.Value != nil, tombstones || found && r.Value == nil
			// What replaces a record starts the time until compaction drops it.
			p.Until = later(p.Until, r.Timestamp)
		}
		if own {
			p.Records++
		} else if found {
			p.Mentions++
		}
		if found {
			p.Latest = later(p.Latest, r.Timestamp.UTC())
		}
		return nil
	})
	current := false
	for _, is := range live {
		current = current || is
	}
	p.settle(config, current, tombstones)
	return p, err
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// settle turns the time of the last change, in Until, into when the records will have gone.
func (p *Place) settle(config remote.TopicConfig, current, tombstones bool) {
	changed, lag := p.Until, config.CompactionLag()
	switch p.Until = (time.Time{}); {
	case len(config) == 0:
		p.Stays = "its configuration may not be read"
	case config.Retention() > 0:
		p.Until = p.Latest.Add(config.Retention())
	case !config.Compacted():
		p.Stays = "it has no limit in time"
	case current:
		p.Stays = "it is compacted, and the key has not been deleted"
	case lag == 0:
		p.Stays = "it has no max.compaction.lag.ms"
	case tombstones:
		// A tombstone has the key too, and goes at a later compaction than what it deletes.
		p.Until = changed.Add(2*(lag+remote.CompactionSlack) + config.TombstonesLast())
	default:
		p.Until = changed.Add(lag + remote.CompactionSlack)
	}
	p.Until = p.Until.UTC()
}
