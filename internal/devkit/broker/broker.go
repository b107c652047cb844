package broker

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Config says where a broker listens and keeps its data. The zero value is an
// in-memory broker on a free loopback port.
type Config struct {
	// Listen is the HOST:PORT to listen on, which clients are also told to
	// connect to. Port 0 picks a free one.
	Listen string
	// DataDir keeps topics, commits and transactions across restarts.
	DataDir string
	// AutoCreate creates a missing topic when a producer asks for it.
	AutoCreate bool
	// Network, unless nil, is used in place of the machine's.
	Network *kfake.VirtualNetwork
	// Options are applied last, for TLS, SASL and the like.
	Options []kfake.Opt
}

// Broker is a running embedded broker.
type Broker struct {
	cluster    *kfake.Cluster
	addr       string
	rebalances *rebalances
}

// Start returns a broker that is accepting connections.
func Start(cfg Config) (*Broker, error) {
	listen := cmp.Or(cfg.Listen, "127.0.0.1:0")
	if err := checkAdvertisable(listen); err != nil {
		return nil, err
	}
	listenOn, dial := net.Listen, new(net.Dialer).DialContext
	if cfg.Network != nil {
		listenOn, dial = cfg.Network.Listen, cfg.Network.DialContext
	}
	opts := []kfake.Opt{
		kfake.NumBrokers(1),
		kfake.DefaultNumPartitions(12),
		kfake.ClusterID("headwater"),
		kfake.ListenFn(func(network, _ string) (net.Listener, error) { return listenOn(network, listen) }),
		kfake.GroupMinSessionTimeout(time.Second),
		kfake.BrokerConfigs(map[string]string{
			"group.consumer.heartbeat.interval.ms": "500",
			"group.consumer.session.timeout.ms":    "6000",
		}),
	}
	if cfg.DataDir != "" {
		opts = append(opts, kfake.DataDir(cfg.DataDir))
	}
	if cfg.AutoCreate {
		opts = append(opts, kfake.AllowAutoTopicCreation())
	}
	cluster, err := kfake.NewCluster(append(opts, cfg.Options...)...)
	if err != nil {
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	cluster.ControlKey(kmsg.Fetch.Int16(), liftFetchLimit)
	addr := cluster.ListenAddrs()[0]
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.Dialer(dial), kgo.DisableClientMetrics())
	if err != nil {
		cluster.Close()
		return nil, fmt.Errorf("start the embedded broker: %w", err)
	}
	return &Broker{cluster: cluster, addr: addr, rebalances: guardRebalances(cluster, client)}, nil
}

// liftFetchLimit keeps aborted records from readers of committed ones. In an answer that
// reaches the request's limit, kfake leaves out the list of aborted transactions. The limit
// for each partition is safe, and still holds. A request's limit that is lower than that
// is shared out among the partitions. Later hooks see the request as usual.
func liftFetchLimit(request kmsg.Request) (_ kmsg.Response, _ error, handled bool) {
	const readCommitted = 1
	if fetch := request.(*kmsg.FetchRequest); fetch.IsolationLevel == readCommitted {
		partitions := int32(0)
		for _, t := range fetch.Topics {
			partitions += int32(len(t.Partitions))
		}
		for _, t := range fetch.Topics {
			for i, p := range t.Partitions {
				if p.PartitionMaxBytes > fetch.MaxBytes {
					t.Partitions[i].PartitionMaxBytes = fetch.MaxBytes / partitions
				}
			}
		}
		fetch.MaxBytes = math.MaxInt32
	}
	return nil, nil, false
}

// checkAdvertisable refuses a wildcard: kfake sends clients to the address it
// listens on, so they would connect once and then be lost.
func checkAdvertisable(listen string) error {
	host, _, err := net.SplitHostPort(listen)
	if err != nil {
		return fmt.Errorf("listen address must be HOST:PORT: %w", err)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		return fmt.Errorf("listen address %q is a wildcard: name the host that clients connect to, such as 127.0.0.1", listen)
	}
	return nil
}

// Addr returns the bootstrap address.
func (b *Broker) Addr() string { return b.addr }

// Cluster returns the underlying cluster, for fault injection.
func (b *Broker) Cluster() *kfake.Cluster { return b.cluster }

// Close stops the broker, saving its state if it has a data directory.
func (b *Broker) Close() {
	b.rebalances.close()
	b.cluster.Close()
}
