package engine_test

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
)

// proxy stands between the replicas and one broker.
type proxy struct {
	// flowing is held for writing to stall all traffic.
	flowing sync.RWMutex

	mu       sync.Mutex
	current  context.Context
	cutAll   context.CancelFunc
	lifetime context.Context
}

func startProxy(t *testing.T, from, to string) *proxy {
	t.Helper()
	socket, err := net.Listen("tcp", from)
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{lifetime: t.Context()}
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

// cut closes every open connection, whatever is on its way.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutAll()
	p.current, p.cutAll = context.WithCancel(p.lifetime)
}

func (p *proxy) serve(client net.Conn, to string) {
	p.mu.Lock()
	ctx, end := context.WithCancel(p.current)
	p.mu.Unlock()
	defer end()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	broker, err := new(net.Dialer).DialContext(ctx, "tcp", to)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = broker.Close() })
	var both sync.WaitGroup
	for _, pair := range [][2]net.Conn{{client, broker}, {broker, client}} {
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
