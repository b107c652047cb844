package rig

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Broker is one Apache Kafka node on loopback.
type Broker struct {
	// FarAddr leads to the same node, a [RoundTrip] away.
	Addr, FarAddr string
	stopRelay     func()
	script, dir   string
	client        *kgo.Client
	admin         *kadm.Client
}

// StartBroker runs the script of the checkout around root, with its data in dir.
// The node ends with this process at the latest.
func StartBroker(ctx context.Context, root, dir string) (*Broker, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	b := &Broker{script: filepath.Join(root, "..", "scripts", "kafka", "kafka.sh"), dir: dir}
	near, behindRelay := loopback(port), loopback(port+1)
	b.FarAddr = loopback(port + 2)
	b.Addr, err = run(ctx, root, b.script, "start", "--dir", dir, "--port", strconv.Itoa(port), "--owner", strconv.Itoa(os.Getpid()),
		"--set", "listeners=PLAINTEXT://"+near+",FAR://"+behindRelay+",CONTROLLER://"+loopback(port+3),
		"--set", "advertised.listeners=PLAINTEXT://"+near+",FAR://"+b.FarAddr,
		"--set", "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,FAR:PLAINTEXT,CONTROLLER:PLAINTEXT")
	if err != nil {
		return nil, err
	}
	if b.stopRelay, err = relay(b.FarAddr, behindRelay); err != nil {
		return nil, err
	}
	if b.client, err = kgo.NewClient(b.options(kgo.ProducerLinger(0))...); err != nil {
		return nil, err
	}
	b.admin = kadm.NewClient(b.client)
	if err := b.awaitCoordinators(ctx); err != nil {
		return nil, errors.Join(err, b.Close(ctx))
	}
	return b, nil
}

// awaitCoordinators has Kafka create its internal topics, which would otherwise delay the first run.
func (b *Broker) awaitCoordinators(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	return Until(ctx, "the coordinators", func() (bool, error) {
		return b.admin.FindGroupCoordinators(ctx, "runner").Ok() && b.admin.FindTxnCoordinators(ctx, "runner").Ok(), nil
	})
}

// Close ends the node and deletes its data, also after ctx has ended.
func (b *Broker) Close(ctx context.Context) error {
	b.client.Close()
	b.stopRelay()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	_, err := run(ctx, "", b.script, "destroy", "--dir", b.dir)
	return err
}

// options give batches the size and the compression, none, of a Java producer's defaults.
func (b *Broker) options(more ...kgo.Opt) []kgo.Opt {
	return append([]kgo.Opt{
		kgo.SeedBrokers(b.Addr),
		kgo.DisableClientMetrics(),
		kgo.MetadataMinAge(50 * time.Millisecond),
		kgo.ProducerBatchMaxBytes(16 << 10),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
	}, more...)
}

// freePort picks the first of four, below the ephemeral range.
func freePort() (int, error) {
	for range 100 {
		if port := 20000 + rand.IntN(12000); isFree(port) && isFree(port+1) && isFree(port+2) && isFree(port+3) {
			return port, nil
		}
	}
	return 0, errors.New("no free loopback port")
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

func isFree(port int) bool {
	socket, err := net.Listen("tcp", loopback(port))
	return err == nil && socket.Close() == nil
}
