package harness

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/devkit/broker"
)

// Kafka is one test's view of a cluster.
type Kafka struct {
	// Brokers is the bootstrap address, as KAFKA_BROKERS takes it.
	Brokers string
	// Prefix goes before this test's topic and group names.
	Prefix string
	// Client and Admin are connected to the cluster, and take full names: see Name.
	Client *kgo.Client
	Admin  *kadm.Client

	t       testing.TB
	cluster cluster
	private bool
}

type cluster interface {
	addr() string
	start() error
	stop() error
	kill() error
}

// Option changes the cluster that a test gets.
type Option func(*options)

type options struct {
	private    bool
	nodes      int
	properties []string
}

// Private gives the test a cluster that it may stop and start, and that keeps
// its data and port meanwhile.
func Private() Option { return func(o *options) { o.private = true } }

// ApacheProperties adds KEY=VALUE broker properties to Apache Kafka, and
// implies Private.
func ApacheProperties(properties ...string) Option {
	return func(o *options) {
		o.private = true
		o.properties = append(o.properties, properties...)
	}
}

// NewKafka returns a running cluster, which is cleaned up with the test.
func NewKafka(t testing.TB, opts ...Option) *Kafka {
	t.Helper()
	requireMain(t)
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	c := startCluster(t, o)
	k := &Kafka{
		Brokers: c.addr(),
		Prefix:  "t" + strings.ToLower(rand.Text()[:8]) + ".",
		t:       t,
		cluster: c,
		private: o.private,
	}
	k.Client = k.NewClient()
	k.Admin = kadm.NewClient(k.Client)
	return k
}

func startCluster(t testing.TB, o options) cluster {
	t.Helper()
	switch {
	case !Apache():
		if o.nodes > 1 {
			t.Skip("needs Apache Kafka: set HEADWATER_TEST_BROKER=apache")
		}
		e := &embedded{config: broker.Config{Listen: FreeAddr(t)}}
		if o.private {
			e.config.DataDir = t.TempDir()
		}
		must(t, "start the embedded broker", e.start())
		t.Cleanup(func() { must(t, "stop the embedded broker", e.stop()) })
		return e
	case o.private:
		a, err := startApache(t.TempDir(), o)
		must(t, "start Apache Kafka", err)
		t.Cleanup(func() { must(t, "destroy Apache Kafka", a.destroy()) })
		return a
	default:
		a, err := sharedApache()
		must(t, "start Apache Kafka", err)
		return a
	}
}

// Name returns the name that a topic or group has on the cluster.
func (k *Kafka) Name(name string) string { return k.Prefix + name }

// Env returns a new map of the variables that point a service at this cluster, on which it may
// create the topics that it reads.
func (k *Kafka) Env() map[string]string {
	return map[string]string{"KAFKA_BROKERS": k.Brokers, "KAFKA_PREFIX": k.Prefix, "HEADWATER_DEVELOPMENT": "true"}
}

// NewClient returns a further client, which is closed with the test.
func (k *Kafka) NewClient(opts ...kgo.Opt) *kgo.Client {
	k.t.Helper()
	client, err := kgo.NewClient(append(k.clientOptions(), opts...)...)
	must(k.t, "create a client", err)
	k.t.Cleanup(client.Close)
	return client
}

func (k *Kafka) clientOptions() []kgo.Opt {
	const brokersDefaultBatchLimit = 1048588
	return []kgo.Opt{
		kgo.SeedBrokers(strings.Split(k.Brokers, ",")...),
		kgo.ClientID("harness"),
		kgo.DisableClientMetrics(),
		// Otherwise a broker that is shutting down is taken for one that wants TLS.
		kgo.AlwaysRetryEOF(),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.FetchMaxWait(250 * time.Millisecond),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchMaxBytes(brokersDefaultBatchLimit),
		kgo.RecordPartitioner(kgo.BasicConsistentPartitioner(partitionRecords)),
	}
}

// Fake returns the embedded broker, for fault injection, until it is next
// stopped. On Apache Kafka it skips the test.
func (k *Kafka) Fake() *kfake.Cluster {
	k.t.Helper()
	e, ok := k.cluster.(*embedded)
	if !ok {
		k.t.Skip("injects faults into the embedded broker")
	}
	if e.running == nil {
		k.t.Fatal("harness: the broker is stopped")
	}
	return e.running.Cluster()
}

// StopBroker shuts a Private cluster down gracefully.
func (k *Kafka) StopBroker() {
	k.t.Helper()
	must(k.t, "stop the broker", k.own().stop())
}

// KillBroker ends a Private cluster as abruptly as it can be ended.
func (k *Kafka) KillBroker() {
	k.t.Helper()
	must(k.t, "kill the broker", k.own().kill())
}

// StartBroker brings a stopped cluster back with its data, on the same port.
func (k *Kafka) StartBroker() {
	k.t.Helper()
	must(k.t, "start the broker", k.own().start())
	retry(k.t, "the broker to answer", func(ctx context.Context) error { return k.Client.Ping(ctx) })
}

// RestartBroker is StopBroker and then StartBroker.
func (k *Kafka) RestartBroker() {
	k.t.Helper()
	k.StopBroker()
	k.StartBroker()
}

func (k *Kafka) own() cluster {
	k.t.Helper()
	if !k.private {
		k.t.Fatal("harness: stopping or starting the broker needs harness.Private()")
	}
	return k.cluster
}
