//go:build cgo

package confluent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	rdkafka "github.com/confluentinc/confluent-kafka-go/v2/kafka"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
)

// retryInterval is the length of a poll while a partition is slow to start.
const retryInterval = 5 * time.Millisecond

// consumer is what readers and members share.
type consumer struct {
	client   *rdkafka.Consumer
	queue    *queue
	config   kafka.Config
	stopLogs func()
	// timeouts signals that a request has timed out, whose answer is then lost.
	timeouts chan struct{}
	// started holds the partitions that are not paused.
	started map[record.TopicPartition]*position
	batches []kafka.Batch
	size    *fetchSize
	// topicIDs has the last that each topic was resumed with, and recreated those that have had another.
	topicIDs  map[string]string
	recreated map[string]bool
	// fatal is set once the client has given up for good.
	fatal bool
}

func newConsumer(c kafka.Config, defaults, required rdkafka.ConfigMap) (*consumer, error) {
	fetch := c.Fetches()
	// Below these the next fetch is sent, so they must last for its round trip.
	ahead := max(4<<20, 2*fetch.Total)
	tuned := rdkafka.ConfigMap{
		// With librdkafka's 64 MB and 1 s, fetching stalls and memory triples.
		"queued.max.messages.kbytes": ahead >> 10,
		"queued.min.messages":        ahead / 420,
		"fetch.queue.backoff.ms":     5,
		"fetch.max.bytes":            fetch.Total,
		"max.partition.fetch.bytes":  fetch.Partition,
		"message.max.bytes":          1000, // Only a floor under fetch.max.bytes.
		// A resumed partition waits for the fetch in progress.
		"fetch.wait.max.ms": 100,
		"check.crcs":        true,
	}
	maps.Copy(tuned, defaults)
	properties := propertiesOf(c, tuned, required)
	maps.Copy(properties, rdkafka.ConfigMap{
		"enable.auto.commit":       false,
		"enable.auto.offset.store": false,
		"auto.offset.reset":        "earliest",
		"isolation.level":          "read_committed",
		"enable.partition.eof":     true,
	})
	made := &consumer{config: c, timeouts: make(chan struct{}, 1), started: map[record.TopicPartition]*position{}, topicIDs: map[string]string{}, recreated: map[string]bool{}}
	made.stopLogs = forwardLogs(c.Log, properties, made.timeouts)
	var err error
	if made.client, err = rdkafka.NewConsumer(&properties); err != nil {
		made.stopLogs()
		return nil, fmt.Errorf("creating a consumer: %w", classify(err))
	}
	if made.queue, err = newQueue(made.client); err != nil {
		return nil, errors.Join(err, made.close())
	}
	kilobytes, _ := defaults["queued.max.messages.kbytes"].(int)
	made.size = newFetchSize(c.Number("fetch.max.bytes", fetch.Total), max(ahead, c.Number("queued.max.messages.kbytes", 0)<<10, kilobytes<<10), made.queue.limitFetches)
	return made, nil
}

// wake has the fetchers look at their partitions now. With nothing to fetch they
// sleep for up to a second, which neither a resume nor a seek cuts short. Setting
// the credentials, to what they were, is the one cheap call that does.
func (c *consumer) wake() {
	_ = c.client.SetSaslCredentials(c.config.Properties["sasl.username"], c.config.Properties["sasl.password"])
}

// poll returns batches, and any rebalance that came after them.
func (c *consumer) poll(ctx context.Context, timeout time.Duration, limit int) (_ []kafka.Batch, rebalance rdkafka.Event, _ error) {
	if err := c.checkRecreated(); err != nil {
		return nil, nil, err
	}
	c.size.polling(c.queue.length(), time.Now())
	records, event, err := c.queue.poll(ctx, timeout, limit)
	c.size.polled(len(records), c.queue.bytes(), c.queue.length(), func() bool {
		last := records[len(records)-1]
		_, high, _ := c.client.GetWatermarkOffsets(last.Topic, last.Partition)
		// A transaction's marker is no backlog.
		return high > last.Offset+2
	}, func() int { return ratioOf(records) })
	c.batches = c.batches[:0]
	c.gather(records)
	switch event := event.(type) {
	case rdkafka.PartitionEOF:
		c.reachEnd(partitionOf(rdkafka.TopicPartition(event)), int64(event.Offset))
	case rdkafka.Error:
		if event.IsFatal() || c.config.Fatal(classify(event)) {
			err, c.fatal = event, c.fatal || event.IsFatal()
		} else {
			logNotice(c.config.Log, event)
		}
	case rdkafka.OAuthBearerTokenRefresh:
		refreshToken(c.config, c.client)
	default:
		rebalance = event
	}
	if err != nil {
		err = classify(err)
	}
	return c.batches, rebalance, err
}

// close has no deadline, and can hang without a broker.
func (c *consumer) close() error {
	if c.queue != nil {
		c.queue.close()
		c.queue = nil
	}
	if c.fatal {
		// Its Close would never return, so it is left for the process's end.
		return nil
	}
	defer c.stopLogs()
	return c.client.Close()
}
