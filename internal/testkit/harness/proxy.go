package harness

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
)

// Proxy stands between the replicas and one server, until the test ends.
type Proxy struct {
	// flowing is held for writing to stall all traffic.
	flowing sync.RWMutex

	mu       sync.Mutex
	current  context.Context
	cutAll   context.CancelFunc
	lifetime context.Context
}

// StartProxy listens on one address, and connects to the other.
func StartProxy(t testing.TB, from, to string) *Proxy {
	t.Helper()
	socket, err := net.Listen("tcp", from)
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{lifetime: t.Context()}
	p.current, p.cutAll = context.WithCancel(p.lifetime)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := socket.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.serve(client, to) })
		}
	})
	t.Cleanup(func() {
		_ = socket.Close()
		running.Wait()
	})
	return p
}

// Cut closes every open connection, whatever is on its way.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutAll()
	p.current, p.cutAll = context.WithCancel(p.lifetime)
}

// Stall holds all traffic back until resume is called.
func (p *Proxy) Stall() (resume func()) {
	p.flowing.Lock()
	return p.flowing.Unlock
}

func (p *Proxy) serve(client net.Conn, to string) {
	p.mu.Lock()
	ctx, end := context.WithCancel(p.current)
	p.mu.Unlock()
	defer end()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	server, err := new(net.Dialer).DialContext(ctx, "tcp", to)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	var both sync.WaitGroup
	for _, pair := range [][2]net.Conn{{client, server}, {server, client}} {
		both.Go(func() {
			defer end()
			_, _ = io.Copy(gated{pair[0], &p.flowing}, pair[1])
		})
	}
	both.Wait()
}

// gated delivers late what was sent during a stall, as a congested network does.
type gated struct {
	to   io.Writer
	gate *sync.RWMutex
}

func (g gated) Write(data []byte) (int, error) {
	g.gate.RLock()
	g.gate.RUnlock() //nolint:staticcheck // Passing the gate is all that is wanted.
	return g.to.Write(data)
}

// NewProxiedKafka returns a Private cluster of up to three Apache Kafka nodes, a proxy for each, and the KAFKA_BROKERS that leads through them.
func NewProxiedKafka(t testing.TB, nodes int) (k *Kafka, proxies []*Proxy, brokers string) {
	t.Helper()
	// Each node has a second listener, which it advertises as its proxy.
	_, port, _ := net.SplitHostPort(FreeAddr(t))
	behind, front := "127.0.0.1{node}:"+port, "127.0.0.2{node}:"+port
	if !Apache() {
		t.Skip("needs Apache Kafka: set HEADWATER_TEST_BROKER=apache")
	}
	k = NewKafka(t, func(o *options) { o.nodes = nodes }, ApacheProperties(
		"listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller_port},EDGE://"+behind,
		"advertised.listeners=PLAINTEXT://127.0.0.1:{port},EDGE://"+front,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,EDGE:PLAINTEXT",
		"leader.imbalance.check.interval.seconds=10",
	))
	var fronts []string
	for _, node := range []string{"1", "2", "3"}[:nodes] {
		fronts = append(fronts, strings.ReplaceAll(front, "{node}", node))
		proxies = append(proxies, StartProxy(t, fronts[len(fronts)-1], strings.ReplaceAll(behind, "{node}", node)))
	}
	return k, proxies, strings.Join(fronts, ",")
}
