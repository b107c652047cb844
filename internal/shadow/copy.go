package shadow

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/source"
)

// side is one of the service's clusters. Its own client and admin are the shadow's.
type side struct {
	*cluster.Cluster
	client *Client
	// groups are those of the listeners on it, and outputs the full names of the topics that any listener writes to.
	groups  []*group
	outputs []string

	// These last for one attempt at the copy.
	producer kafka.AtomicProducer
	start    Start
}

// production is the cluster as it is.
func (s *side) production() kafka.Admin { return *s.client.admin.Load() }

// sides are in the same order on all replicas.
func (r *Run) sides() (all []*side) {
	byName := map[string]*side{}
	of := func(declared string) (*side, string) {
		name, topic := plan.SplitTopic(declared)
		if byName[name] == nil {
			c := r.Clusters.Named(name)
			byName[name] = &side{Cluster: c, client: c.Client.(*Client)}
		}
		return byName[name], byName[name].Prefix + topic
	}
	for _, l := range r.Listeners {
		if home, _ := of(l.Home()); !l.Broadcast && !l.Shared {
			home.groups = append(home.groups, &group{side: home, listener: l, name: home.Prefix + l.Group})
		}
		written := slices.Clone(l.Outputs)
		for _, topic := range l.Topics {
			written = append(written, l.Exits(topic)...)
		}
		for _, declared := range written {
			if s, topic := of(declared); !slices.Contains(s.outputs, topic) {
				s.outputs = append(s.outputs, topic)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, byName[name])
	}
	return all
}

// copy takes most of the state first. The cut then follows closely on the look at production's outputs, so few of
// those may be of either side of it, and compaction has no time to drop what the cut needs.
func (r *Run) copy(ctx context.Context, sides []*side) (err error) {
	for _, s := range sides {
		options := kafka.ProducerOptions{Timeout: time.Minute}
		for _, g := range s.groups {
			if err := g.reset(ctx); err != nil {
				return err
			} else if g.changelog != nil {
				options.Topics = append(options.Topics, g.changelog)
			}
		}
		// This fences a replica that has lost its turn.
		if s.producer, err = s.Client.NewAtomicProducer(ctx, s.Config, s.Prefix+StartTopic, options); err != nil {
			return err
		}
		defer s.producer.Close()
		s.start = Start{Version: startVersion, Outputs: map[string]map[int32]Edge{}}
	}
	if done, err := sides[0].started(ctx); done || err != nil {
		return err
	}
	r.Log.Info("copying production's state", zap.String("shadow", r.Name))
	everyGroup := func(do func(*group, context.Context) error) func(*side, context.Context) error {
		return func(s *side, ctx context.Context) (err error) {
			for i := 0; i < len(s.groups) && err == nil; i++ {
				err = do(s.groups[i], ctx)
			}
			return err
		}
	}
	for _, step := range []func(*side, context.Context) error{
		everyGroup((*group).cut), everyGroup((*group).copyState),
		(*side).noteFrom,
		// At least once, a record's commit follows its emits.
		func(_ *side, ctx context.Context) error { clock.Sleep(ctx, 2*r.CommitInterval); return ctx.Err() },
		everyGroup((*group).cut), (*side).noteUntil,
		everyGroup((*group).copyState), everyGroup((*group).commit),
		(*side).writeStart,
	} {
		// The first side's start says that all are done, so it comes last.
		for _, s := range slices.Backward(sides) {
			if err := step(s, ctx); err != nil {
				return errors.Join(err, context.Cause(ctx))
			}
		}
	}
	r.Log.Info("the shadow has its copy of production", zap.String("shadow", r.Name))
	return nil
}

// noteFrom returns once the transactions that have written below that have ended, so that a later cut has their commits.
func (s *side) noteFrom(ctx context.Context) error {
	last := map[record.TopicPartition]kafka.Bounds{}
	for _, topic := range s.outputs {
		bounds, err := source.Extent(ctx, s.production(), topic)
		if err == nil && len(bounds) > 0 && !s.client.owns(topic) {
			err = s.client.makeCopy(ctx, topic)
		}
		if err != nil {
			return err
		}
		edges := map[int32]Edge{}
		for id, b := range bounds {
			edges[id.Partition], last[id] = Edge{From: b.High}, kafka.Bounds{Low: max(b.Low, b.High-1), High: b.High}
		}
		s.start.Outputs[strings.TrimPrefix(topic, s.Prefix)] = edges
	}
	s.start.Time = time.Now().UTC()
	return s.readProduction(ctx, last, func(*record.Record) error { return nil })
}

func (s *side) noteUntil(ctx context.Context) error {
	for topic, edges := range s.start.Outputs {
		bounds, err := source.Extent(ctx, s.production(), s.Prefix+topic)
		if err != nil {
			return err
		}
		for id, b := range bounds {
			edges[id.Partition] = Edge{edges[id.Partition].From, b.High}
		}
	}
	return nil
}

func (s *side) readProduction(ctx context.Context, bounds map[record.TopicPartition]kafka.Bounds, visit func(*record.Record) error) error {
	for id, b := range bounds {
		if b.Low >= b.High {
			continue
		}
		reader, err := s.client.inner.NewReader(s.Config, s.client.copyOf(StartTopic), id.Topic)
		if err != nil {
			return err
		}
		defer func() { _ = reader.Close() }() // It has only read.
		return source.Scan(ctx, reader, bounds, visit)
	}
	return nil
}

func (s *side) writeStart(ctx context.Context) error {
	for topic := range s.client.own.Range {
		s.start.Own = append(s.start.Own, strings.TrimPrefix(topic.(string), s.Prefix))
	}
	slices.Sort(s.start.Own)
	// Numbers, strings and the present always encode.
	value, _ := json.Marshal(s.start)
	topic := &record.Topic{Name: s.Prefix + StartTopic}
	topic.Learn(record.Facts{Partitions: 1, MaxBytes: 1 << 20})
	return s.producer.Send(ctx, []*record.Out{{Topic: topic, Key: []byte("start"), Value: value}})
}
