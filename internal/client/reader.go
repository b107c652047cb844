package client

import (
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/record"
)

// Reader reads committed records from partitions without joining a group.
// Close must not overlap any other call.
type Reader struct {
	consumer *kafka.Consumer
	queue    *queue
	config   Config
	stopLogs func()
}

// NewReader makes a reader. The client insists on a group, which it never joins.
func NewReader(c Config, group string) (*Reader, error) {
	c.Properties = maps.Clone(c.Properties)
	for _, forMembers := range []string{"group.instance.id", "group.remote.assignor", "max.poll.interval.ms"} {
		delete(c.Properties, forMembers)
	}
	// A restore ends with a fetch that finds nothing, so that one must be short.
	// It holds all that it reads anyway, so it may fetch further ahead.
	ahead := kafka.ConfigMap{"queued.min.messages": 40_000, "queued.max.messages.kbytes": 8192, "fetch.queue.backoff.ms": 2}
	return newReader(c, ahead, kafka.ConfigMap{"group.id": group, "fetch.wait.max.ms": 10})
}

func newReader(c Config, defaults, required kafka.ConfigMap) (*Reader, error) {
	tuned := kafka.ConfigMap{
		// With librdkafka's 64 MB and 1 s, fetching stalls and memory triples.
		"queued.max.messages.kbytes": 4096,
		"queued.min.messages":        10_000,
		"fetch.queue.backoff.ms":     5,
		// Those limits act between fetches, and a fetch is decompressed whole, so it
		// must be small too. A larger batch still arrives, alone.
		"fetch.max.bytes":           512 << 10,
		"max.partition.fetch.bytes": 128 << 10,
		"message.max.bytes":         1000, // Only a floor under fetch.max.bytes.
		// A resumed partition waits for the fetch in progress.
		"fetch.wait.max.ms": 100,
		"check.crcs":        true,
	}
	maps.Copy(tuned, defaults)
	properties := c.properties(tuned, required)
	maps.Copy(properties, kafka.ConfigMap{
		"enable.auto.commit":       false,
		"enable.auto.offset.store": false,
		"auto.offset.reset":        "earliest",
		"isolation.level":          "read_committed",
		"enable.partition.eof":     true,
	})
	stopLogs := c.forwardLogs(properties)
	consumer, err := kafka.NewConsumer(&properties)
	if err != nil {
		stopLogs()
		return nil, fmt.Errorf("creating a consumer: %w", err)
	}
	r := &Reader{consumer: consumer, config: c, stopLogs: stopLogs}
	if r.queue, err = newQueue(consumer); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Follow starts to read a partition at offset.
func (r *Reader) Follow(tp record.TopicPartition, offset int64) error {
	return r.consumer.IncrementalAssign(at(kafka.Offset(offset), tp))
}

// Wake has the fetchers look at their partitions now. With nothing to fetch they
// sleep for up to a second, which neither a resume nor a seek cuts short. Setting
// the credentials, to what they were, is the one cheap call that does.
func (r *Reader) Wake() {
	_ = r.consumer.SetSaslCredentials(r.config.Properties["sasl.username"], r.config.Properties["sasl.password"])
}

// Warm connects ahead of the first Follow, which would otherwise wait for that.
func (r *Reader) Warm(topic string) { _, _ = r.consumer.GetMetadata(&topic, false, 500) }

// Unfollow stops reading a partition.
func (r *Reader) Unfollow(tp record.TopicPartition) error {
	return r.consumer.IncrementalUnassign(at(kafka.OffsetInvalid, tp))
}

// Poll returns up to limit records, or nothing once timeout has passed. Notices are
// logged; an error is the end of the client.
func (r *Reader) Poll(timeout time.Duration, limit int) (record.Polled, error) {
	polled, _, err := r.poll(timeout, limit)
	return polled, err
}

// poll also returns a rebalance that came after the records.
func (r *Reader) poll(timeout time.Duration, limit int) (polled record.Polled, rebalance kafka.Event, err error) {
	var event kafka.Event
	polled.Records, event, err = r.queue.poll(timeout, limit)
	switch event := event.(type) {
	case kafka.PartitionEOF:
		polled.End = &record.End{TopicPartition: partitionOf(kafka.TopicPartition(event)), Offset: int64(event.Offset)}
	case kafka.Error:
		if event.IsFatal() || Misconfigured(event) {
			return polled, nil, event
		}
		logNotice(r.config.Log, event)
	case kafka.OAuthBearerTokenRefresh:
		r.config.refreshToken(r.consumer)
	default:
		rebalance = event
	}
	return polled, rebalance, err
}

// Close releases the client. It has no deadline, and can hang without a broker.
func (r *Reader) Close() error {
	defer r.stopLogs()
	if r.queue != nil {
		r.queue.close()
		r.queue = nil
	}
	return r.consumer.Close()
}

func partitionOf(tp kafka.TopicPartition) record.TopicPartition {
	return record.TopicPartition{Topic: *tp.Topic, Partition: tp.Partition}
}

func at(offset kafka.Offset, partitions ...record.TopicPartition) []kafka.TopicPartition {
	list := make([]kafka.TopicPartition, len(partitions))
	for i, tp := range partitions {
		list[i] = kafka.TopicPartition{Topic: &tp.Topic, Partition: tp.Partition, Offset: offset}
	}
	return list
}

// eachError joins the error of a call with those of its partitions.
func eachError(partitions []kafka.TopicPartition, err error) error {
	for _, tp := range partitions {
		if tp.Error != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", partitionOf(tp), tp.Error))
		}
	}
	return err
}
