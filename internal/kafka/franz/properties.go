package franz

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/kafka"
)

// settings are librdkafka's properties in this client's terms.
type settings struct {
	security security
	rack     string
	logLevel int32

	dialTimeout, socketTimeout, idleTimeout time.Duration
	minBackoff, maxBackoff                  time.Duration

	instanceID                string
	balancers, remoteBalancer []kgo.GroupBalancer
	heartbeat                 time.Duration

	fetchWait                                      time.Duration
	fetchMinBytes, fetchBytes, fetchPartitionBytes int32
	prefetchKilobytes                              int32
	checkCRCs                                      bool

	compression                        kgo.CompressionCodec
	linger, produceTimeout             time.Duration
	bufferedRecords, bufferedKilobytes int32
}

func defaults(fetch kafka.FetchSizes) settings {
	return settings{
		security:    security{protocol: "plaintext", verify: true, verifyName: true},
		logLevel:    6,
		dialTimeout: 10 * time.Second, socketTimeout: 30 * time.Second, idleTimeout: 5 * time.Minute,
		minBackoff: 20 * time.Millisecond, maxBackoff: time.Second,

		balancers:      []kgo.GroupBalancer{kgo.CooperativeStickyBalancer()},
		remoteBalancer: []kgo.GroupBalancer{kgo.CooperativeStickyBalancer()},
		// Members learn of a rebalance from a heartbeat, and a hand-over takes two.
		heartbeat: 250 * time.Millisecond,

		// A partition that starts waits for the fetch in progress.
		fetchWait:     100 * time.Millisecond,
		fetchMinBytes: 1, fetchBytes: int32(fetch.Total), fetchPartitionBytes: int32(fetch.Partition),
		prefetchKilobytes: int32(2 * fetch.Total >> 10),
		checkCRCs:         true,

		compression: kgo.Lz4Compression(),
		linger:      2 * time.Millisecond, produceTimeout: 10 * time.Second,
		bufferedRecords: 100_000, bufferedKilobytes: 128 << 10,
	}
}

// setter takes a property's value. Its error says what it wants, and never repeats the value.
type setter func(value string) error

// setters has every property that can be translated.
func (s *settings) setters() map[string]setter {
	const hour = 3_600_000
	all := map[string]setter{
		// These three are read from kafka.Config.
		"client.id":                          text(new(string)),
		"topic.metadata.refresh.interval.ms": number(new(int32), -1, hour),
		"max.poll.interval.ms":               number(new(int32), 100, 24*hour),

		"client.rack":                        text(&s.rack),
		"log_level":                          number(&s.logLevel, 0, 7),
		"socket.connection.setup.timeout.ms": millis(&s.dialTimeout, 1000, math.MaxInt32),
		"socket.timeout.ms":                  millis(&s.socketTimeout, 100, 300_000),
		"connections.max.idle.ms":            millis(&s.idleTimeout, 100, 900_000),
		"reconnect.backoff.ms":               millis(&s.minBackoff, 1, hour),
		"reconnect.backoff.max.ms":           millis(&s.maxBackoff, 1, hour),
		"retry.backoff.ms":                   millis(&s.minBackoff, 1, hour),
		"retry.backoff.max.ms":               millis(&s.maxBackoff, 1, hour),

		"group.instance.id":             text(&s.instanceID),
		"partition.assignment.strategy": s.setBalancers,
		// The library names the broker's assignor after its own counterpart.
		"group.remote.assignor": choice(&s.remoteBalancer, map[string][]kgo.GroupBalancer{
			"uniform": {kgo.CooperativeStickyBalancer()}, "range": {kgo.RangeBalancer()},
		}),
		"heartbeat.interval.ms": millis(&s.heartbeat, 1, hour),

		"fetch.wait.max.ms":          millis(&s.fetchWait, 1, 300_000),
		"fetch.min.bytes":            number(&s.fetchMinBytes, 1, 100_000_000),
		"fetch.max.bytes":            number(&s.fetchBytes, 1, maxResponseBytes/2),
		"max.partition.fetch.bytes":  number(&s.fetchPartitionBytes, 1, 1_000_000_000),
		"fetch.message.max.bytes":    number(&s.fetchPartitionBytes, 1, 1_000_000_000),
		"queued.max.messages.kbytes": number(&s.prefetchKilobytes, 1, 2<<20-1),
		"check.crcs":                 boolean(&s.checkCRCs),

		"compression.type":             choice(&s.compression, codecs),
		"compression.codec":            choice(&s.compression, codecs),
		"linger.ms":                    millis(&s.linger, 0, 60_000),
		"queue.buffering.max.ms":       millis(&s.linger, 0, 60_000),
		"request.timeout.ms":           millis(&s.produceTimeout, 100, 900_000),
		"queue.buffering.max.messages": number(&s.bufferedRecords, 1, math.MaxInt32),
		"queue.buffering.max.kbytes":   number(&s.bufferedKilobytes, 1, 2<<20-1),
	}
	maps.Copy(all, s.security.setters())
	return all
}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

// hints go with the refusal of a property that people may miss.
var hints = map[string]string{
	"batch.size":              "; its batches follow each topic's max.message.bytes",
	"sasl.oauthbearer.method": "; provide an app.TokenSource",
}

// CheckProperty returns why a property with that value cannot be translated.
func (Client) CheckProperty(name, value string) error {
	_, err := translate(kafka.Config{Properties: map[string]string{name: value}})
	return err
}

func translate(c kafka.Config) (settings, error) {
	s, properties := defaults(c.Fetches()), c.Properties
	setters := s.setters()
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		set, known := setters[name]
		if !known {
			return s, fmt.Errorf("this build's Kafka client, franz-go, has no property %q%s", name, hints[name])
		}
		if err := set(properties[name]); err != nil {
			return s, fmt.Errorf("invalid value for property %q: %w", name, err)
		}
	}
	return s, nil
}

func (s *settings) setBalancers(list string) error {
	s.balancers = nil
	for name := range strings.SplitSeq(list, ",") {
		var balancer kgo.GroupBalancer
		err := choice(&balancer, map[string]kgo.GroupBalancer{
			"cooperative-sticky": kgo.CooperativeStickyBalancer(), "range": kgo.RangeBalancer(), "roundrobin": kgo.RoundRobinBalancer(),
		})(name)
		if err != nil {
			return err
		}
		s.balancers = append(s.balancers, balancer)
	}
	return nil
}

func text(to *string) setter {
	return func(value string) error {
		*to = value
		return nil
	}
}

func number(to *int32, least, most int32) setter {
	return func(value string) error {
		n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 32)
		if *to = int32(n); err != nil || *to < least || *to > most {
			return fmt.Errorf("want a whole number from %d to %d", least, most)
		}
		return nil
	}
}

func millis(to *time.Duration, least, most float64) setter {
	return func(value string) error {
		n, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if within := n >= least && n <= most; err != nil || !within {
			return fmt.Errorf("want milliseconds from %.0f to %.0f", least, most)
		}
		*to = time.Duration(n * float64(time.Millisecond))
		return nil
	}
}

func boolean(to *bool) setter {
	return func(value string) (err error) {
		if *to, err = strconv.ParseBool(strings.TrimSpace(value)); err != nil {
			return errors.New("want true or false")
		}
		return nil
	}
}

// choice ignores case, as librdkafka does.
func choice[T any](to *T, choices map[string]T) setter {
	return func(value string) error {
		chosen, ok := choices[strings.ToLower(strings.TrimSpace(value))]
		if !ok {
			return fmt.Errorf("want one of %s", strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
		}
		*to = chosen
		return nil
	}
}

// word takes one of the words, in lower case.
func word(to *string, words ...string) setter {
	choices := map[string]string{}
	for _, w := range words {
		choices[w] = w
	}
	return choice(to, choices)
}
