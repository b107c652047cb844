package rig

import (
	"context"
	"net"
	"slices"
	"sync"
	"time"
)

// RoundTrip is what [Broker.FarAddr] adds to each request.
const RoundTrip = 20 * time.Millisecond

// relay passes connections on to an address, half of the round trip later each way, until stop.
func relay(from, to string) (stop func(), _ error) {
	socket, err := net.Listen("tcp", from)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := socket.Accept()
			if err != nil {
				return
			}
			server, err := new(net.Dialer).DialContext(ctx, "tcp", to)
			if err != nil {
				_ = client.Close()
				continue
			}
			open, hangUp := context.WithCancel(ctx)
			context.AfterFunc(open, func() { _, _ = client.Close(), server.Close() })
			running.Go(func() { defer hangUp(); copyLater(server, client) })
			running.Go(func() { defer hangUp(); copyLater(client, server) })
		}
	})
	return func() {
		cancel()
		_ = socket.Close()
		running.Wait()
	}, nil
}

// copyLater has no limit on bandwidth but its queue's, of 64 MiB on the way.
func copyLater(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	queue := make(chan packet, 256)
	go func() {
		defer close(queue)
		for room := make([]byte, 256<<10); ; {
			n, err := from.Read(room)
			if err != nil {
				return
			}
			queue <- packet{slices.Clone(room[:n]), time.Now().Add(RoundTrip / 2)}
		}
	}()
	for p := range queue {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			_ = from.Close()
		}
	}
}
