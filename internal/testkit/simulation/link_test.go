//go:build synctests

package simulation

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// link is one replica's way to the broker.
type link struct {
	network *kfake.VirtualNetwork
	// life ends when the replica's machine is gone.
	life context.Context

	mu sync.Mutex
	// Until these times, all traffic is held back, replies are held back, replies are lost with
	// their connections, and the link is slow.
	frozen, late, lossy, slow time.Time
	// traps have faults that begin as the next request of a kind is sent.
	traps map[kmsg.Key]func()
}

// slowBytes is what a slow link takes in a second.
const slowBytes = 256 << 10

func (l *link) set(until *time.Time, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*until = time.Now().Add(d)
}

func (l *link) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	if l.life.Err() != nil {
		return nil, &net.OpError{Op: "dial", Err: errors.New("the machine is gone")}
	}
	far, err := l.network.DialContext(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	client, near := net.Pipe()
	// The broker is slow to hear that a client has gone.
	go func() {
		l.carry(near, far, false)
		_ = near.Close()
		time.Sleep(30 * time.Second)
		_ = far.Close()
	}()
	go func() {
		l.carry(far, near, true)
		_ = near.Close()
		_, _ = io.Copy(io.Discard, far)
	}()
	return client, nil
}

// carry passes on Kafka's frames in one direction. It still delivers one that is under way when
// its sender gives up, as a network would.
func (l *link) carry(from, to net.Conn, replies bool) {
	for {
		var size [4]byte
		if _, err := io.ReadFull(from, size[:]); err != nil {
			return
		}
		frame := append(size[:], make([]byte, binary.BigEndian.Uint32(size[:]))...)
		if _, err := io.ReadFull(from, frame[len(size):]); err != nil || l.life.Err() != nil {
			return
		}
		if !replies {
			l.spring(kmsg.Key(binary.BigEndian.Uint16(frame[len(size):])))
		}
		delay, lost := l.fate(len(frame), replies)
		if time.Sleep(delay); lost {
			return
		}
		if _, err := to.Write(frame); err != nil {
			return
		}
	}
}

func (l *link) trap(request kmsg.Key, fault func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.traps[request] = fault
}

func (l *link) spring(request kmsg.Key) {
	l.mu.Lock()
	fault := l.traps[request]
	delete(l.traps, request)
	l.mu.Unlock()
	if fault != nil {
		fault()
	}
}

func (l *link) fate(bytes int, reply bool) (delay time.Duration, lost bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delay = max(2*time.Millisecond, time.Until(l.frozen))
	if reply {
		delay = max(delay, time.Until(l.late))
	}
	if time.Until(l.slow) > 0 {
		delay += time.Duration(bytes) * time.Second / slowBytes
	}
	return delay, reply && time.Until(l.lossy) > 0
}
