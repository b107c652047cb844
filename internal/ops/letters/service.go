package letters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/record"
)

// Service is the [Cluster] of a running service, through whichever Kafka client that links.
type Service struct {
	*cluster.Cluster
	// Group is the full name of one that the service's ACLs allow.
	Group string
}

// Full implements [Cluster].
func (s Service) Full(name string) string { return s.Prefix + name }

// Spans implements [Cluster].
func (s Service) Spans(ctx context.Context, topic string) (Spans, error) {
	count, err := s.partitions(ctx, s.Full(topic))
	if err != nil {
		return nil, err
	}
	ids := make([]record.TopicPartition, count)
	for i := range ids {
		ids[i] = record.TopicPartition{Topic: s.Full(topic), Partition: int32(i)}
	}
	bounds, err := s.Admin.Bounds(ctx, ids)
	spans := Spans{}
	for id, span := range bounds {
		spans[id.Partition] = span
	}
	return spans, err
}

func (s Service) partitions(ctx context.Context, full string) (int32, error) {
	counts, err := s.Admin.Partitions(ctx, []string{full})
	if err == nil && counts[full] == 0 {
		err = fmt.Errorf("topic %s %w", full, ErrNoTopic)
	}
	return counts[full], err
}

// StableSpans implements [Cluster]. Reading them waits for a killed replay's transaction to time out.
func (s Service) StableSpans(ctx context.Context, topic string) (Spans, error) {
	return s.Spans(ctx, topic)
}

// Read implements [Cluster].
func (s Service) Read(ctx context.Context, topic string, spans Spans, visit func(*record.Record) error) error {
	ends := map[int32]int64{}
	for p, span := range spans {
		if span.Low < span.High {
			ends[p] = span.High
		}
	}
	if len(ends) == 0 {
		return nil
	}
	reader, err := s.Client.NewReader(s.Config, s.Group, s.Full(topic))
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	for p := range ends {
		reader.Start(record.TopicPartition{Topic: s.Full(topic), Partition: p}, spans[p].Low)
	}
	for len(ends) > 0 {
		batches, err := reader.Poll(ctx, kafka.MaxPollRecords)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return fmt.Errorf("read %s: %w", s.Full(topic), err)
		}
		for _, b := range batches {
			for _, r := range b.Records {
				if r.Offset >= ends[b.Partition] {
					break
				} else if err := visit(r); err != nil {
					return err
				}
			}
			if b.Next >= ends[b.Partition] {
				delete(ends, b.Partition)
				reader.Pause(b.TopicPartition)
			}
		}
	}
	return nil
}

// EnsureCompacted implements [Cluster].
func (s Service) EnsureCompacted(ctx context.Context, topic, source string) error {
	full := s.Full(topic)
	counts, err := s.Admin.Partitions(ctx, []string{full})
	switch {
	case err != nil:
		return err
	case counts[full] > 0:
		config, _ := s.Admin.TopicConfig(ctx, full) // an ACL may hide it
		return CheckCompacted(full, config["cleanup.policy"])
	case !s.CreateTopics:
		return RefuseToCreate(full)
	}
	replication, err := s.Admin.Replication(ctx, s.Full(source))
	if err != nil && !errors.Is(err, kafka.ErrUnauthorized) {
		return err
	}
	factor, config := NotesSettings(s.ReplicationFactor, replication)
	return s.Admin.Create(ctx, full, 1, factor, config)
}

// NotesSettings are those of a new topic for notes. The factors are as KAFKA_REPLICATION_FACTOR
// and as Kafka take them.
func NotesSettings(leastFactor int, letters kafka.Replication) (factor int, config map[string]string) {
	replication := kafka.Replication{Factor: leastFactor}.AtLeast(letters)
	config = replication.Config()
	config["cleanup.policy"] = "compact"
	return cmp.Or(replication.Factor, -1), config
}

// CheckCompacted refuses a topic for notes from which retention would delete. The policy is empty if unknown.
func CheckCompacted(topic, policy string) error {
	if policy != "" && policy != "compact" {
		return fmt.Errorf("topic %s has cleanup.policy=%s, and would forget: set it to compact", topic, policy)
	}
	return nil
}

// RefuseToCreate says how to create the topic for notes.
func RefuseToCreate(topic string) error {
	return fmt.Errorf("topic %s %w, and KAFKA_CREATE_TOPICS is false: create it with one partition and cleanup.policy=compact", topic, ErrNoTopic)
}

// TakeOver implements [Cluster].
func (s Service) TakeOver(ctx context.Context, id string, timeout time.Duration, topics ...string) (Writer, error) {
	w, options := serviceWriter{topics: map[string]*record.Topic{}}, kafka.ProducerOptions{Timeout: timeout}
	for _, name := range topics {
		topic := &record.Topic{Name: s.Full(name)}
		count, err := await(ctx, func() (int32, error) { return s.partitions(ctx, topic.Name) })
		if err != nil {
			return nil, err
		}
		const kafkasDefault = 1_048_588
		config, _ := s.Admin.TopicConfig(ctx, topic.Name) // an ACL may hide it
		maxBytes, _ := strconv.Atoi(config["max.message.bytes"])
		topic.Learn(record.Facts{Partitions: count, MaxBytes: cmp.Or(maxBytes, kafkasDefault)})
		w.topics[topic.Name], options.Topics = topic, append(options.Topics, topic)
	}
	var err error
	if w.AtomicProducer, err = s.Client.NewAtomicProducer(ctx, s.Config, s.Full(id), options); err != nil {
		return nil, fmt.Errorf("take transactional id %s: %w", s.Full(id), err)
	}
	return w, nil
}

type serviceWriter struct {
	kafka.AtomicProducer
	topics map[string]*record.Topic
}

// Write finishes a transaction that it has begun, because one left open holds up the topic's readers.
func (w serviceWriter) Write(ctx context.Context, records []*record.Record) error {
	outs := make([]*record.Out, len(records))
	for i, r := range records {
		outs[i] = &record.Out{Topic: w.topics[r.Topic], Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: r.Headers}
		if outs[i].Check() != nil {
			return TooLargeError{r}
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A client does not always say why it has dropped a transaction's records, nor which topic has refused them.
	if err := w.Send(context.WithoutCancel(ctx), outs); err != nil {
		return fmt.Errorf("%w; check that the service has the ACL Write on %s", err, strings.Join(slices.Sorted(maps.Keys(w.topics)), " and "))
	}
	return nil
}
