package comparison

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/ops/letters"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
)

// Service is the [Cluster] of a running service, through whichever Kafka client that links.
type Service struct {
	letters.Service
	// Inputs are the partitions that each group reads in production. A client cannot list a group's commits without them.
	Inputs map[string][]record.TopicPartition
}

// StableSpans implements [Cluster]. A client cannot ask where an open transaction begins, so this waits for those to end.
func (s Service) StableSpans(ctx context.Context, topic string) (letters.Spans, error) {
	spans, err := s.Spans(ctx, topic)
	if err != nil {
		return nil, err
	}
	last := letters.Spans{}
	for p, span := range spans {
		last[p] = kafka.Bounds{Low: max(span.Low, span.High-1), High: span.High}
	}
	return spans, s.Read(ctx, topic, last, func(*record.Record) error { return nil })
}

// Since implements [Cluster].
func (s Service) Since(ctx context.Context, topic string, spans letters.Spans, t time.Time) (letters.Spans, error) {
	var ids []record.TopicPartition
	for p := range spans {
		ids = append(ids, record.TopicPartition{Topic: s.Full(topic), Partition: p})
	}
	found, err := s.Admin.OffsetsAt(ctx, ids, t)
	rest := letters.Spans{}
	for _, id := range ids {
		span := spans[id.Partition]
		first, is := found[id]
		if !is {
			first = span.High
		}
		rest[id.Partition] = kafka.Bounds{Low: min(max(first, span.Low), span.High), High: span.High}
	}
	return rest, err
}

// Commits implements [Cluster].
func (s Service) Commits(ctx context.Context, group string) (Commits, error) {
	_, productions := plan.CutShadow(group)
	found, err := s.Admin.Committed(ctx, s.Full(group), s.Inputs[productions])
	if err != nil {
		return nil, fmt.Errorf("fetch the commits of group %s: %w", s.Full(group), err)
	}
	commits := Commits{}
	for _, c := range found {
		if c.Topic = strings.TrimPrefix(c.Topic, s.Prefix); c.Offset != record.NoOffset {
			commits[c.TopicPartition] = Commit{c.Offset, c.Metadata}
		}
	}
	return commits, nil
}
