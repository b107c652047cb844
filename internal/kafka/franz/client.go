package franz

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
)

// Client implements [kafka.Client].
type Client struct {
	// Dial opens the connections, below TLS. If nil, they go over the network.
	Dial func(ctx context.Context, network, addr string) (net.Conn, error)
}

// connector makes the library's clients for one cluster.
type connector struct {
	kafka.Config
	settings
	dial func(ctx context.Context, network, addr string) (net.Conn, error)
	// tls is nil for plain connections.
	tls  *tls.Config
	sasl []kgo.Opt
}

func (c Client) connector(config kafka.Config) (*connector, error) {
	s, err := translate(config)
	made := &connector{Config: config, settings: s, dial: c.Dial}
	if c.Dial == nil {
		made.dial = new(net.Dialer).DialContext
	}
	if err == nil {
		made.tls, err = s.security.tlsConfig()
	}
	if err == nil {
		made.sasl, err = s.security.saslOptions(config)
	}
	if err != nil {
		return nil, kafka.WithKind(kafka.ErrInvalid, err)
	}
	return made, nil
}

// versions leave out the requests that name topics by id, and the transactions of
// KIP-890, whose epoch changes with each commit.
var versions = sync.OnceValue(func() *kversion.Versions {
	v := kversion.Stable()
	for key, version := range map[kmsg.Key]int16{
		kmsg.Produce: 11, kmsg.Fetch: 12, kmsg.OffsetCommit: 9, kmsg.OffsetFetch: 9, kmsg.TxnOffsetCommit: 4, kmsg.EndTxn: 4,
	} {
		v.SetMaxKeyVersion(key.Int16(), version)
	}
	return v
})

// newClient makes a client. The options win over those that all clients share.
func (c *connector) newClient(options ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(slices.Concat(c.sasl, []kgo.Opt{
		kgo.SeedBrokers(c.Brokers...),
		kgo.ClientID(cmp.Or(c.ClientID(), "headwater")),
		kgo.Rack(c.rack),
		kgo.Dialer(c.connect),
		kgo.MaxVersions(versions()),
		kgo.DisableClientMetrics(),
		kgo.WithLogger(newLogger(c.Log, c.logLevel)),
		kgo.RetryBackoffFn(c.backoff),
		kgo.RequestTimeoutOverhead(c.socketTimeout),
		kgo.ConnIdleTimeout(c.idleTimeout),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.MetadataMaxAge(min(c.MetadataRefresh(), time.Hour)),
		kgo.BrokerMaxReadBytes(maxResponseBytes),
	}, options)...)
	if err != nil {
		return nil, kafka.WithKind(kafka.ErrInvalid, fmt.Errorf("creating a Kafka client: %w", err))
	}
	return client, nil
}

// maxResponseBytes leaves room for the largest batch that a broker accepts by default.
const maxResponseBytes = 256 << 20

func (c *connector) connect(ctx context.Context, network, addr string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.dialTimeout)
	defer cancel()
	conn, err := c.dial(ctx, network, addr)
	if err != nil {
		// The library adds partitions to a transaction again and again, with no pause of its own.
		clock.Sleep(ctx, c.backoff(2))
	}
	if err != nil || c.tls == nil {
		return conn, err
	}
	config := c.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(addr)
	encrypted := tls.Client(conn, config)
	if err := encrypted.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return encrypted, nil
}

// backoff is the wait after that many failures in a row. It varies, so that replicas
// do not all return to a broker at once.
func (s *settings) backoff(failures int) time.Duration {
	wait := min(s.minBackoff<<min(max(failures-1, 0), 16), max(s.minBackoff, s.maxBackoff))
	return wait - rand.N(wait/5+1)
}
