package harness

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
	"testing"
)

// Ports come from below the ephemeral range, so that no outgoing connection
// takes one while its server is down.
const firstPort, lastPort = 20000, 32000

// FreeAddr returns a loopback address that nothing listens on, and that no
// other test is given until this one ends.
func FreeAddr(t testing.TB) string {
	t.Helper()
	port, release, err := reservePorts(1)
	must(t, "reserve a port", err)
	t.Cleanup(release)
	return loopback(port)
}

// reservePorts finds n consecutive free TCP ports. It holds the UDP ports of
// the same numbers, as a lock that other test binaries see.
func reservePorts(n int) (first int, release func(), err error) {
	for range 100 {
		first = firstPort + rand.IntN(lastPort-firstPort-n)
		if release, err = lockPorts(first, n); err == nil {
			return first, release, nil
		}
	}
	return 0, nil, errors.Join(errors.New("no free loopback port"), err)
}

func lockPorts(first, n int) (release func(), err error) {
	var locks []net.PacketConn
	release = func() {
		for _, lock := range locks {
			_ = lock.Close()
		}
	}
	for port := first; port < first+n; port++ {
		lock, err := net.ListenPacket("udp", loopback(port))
		if err != nil {
			release()
			return nil, err
		}
		locks = append(locks, lock)
		if err := probePort(port); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// probePort keeps forks out meanwhile: a child would hold the socket, and so the port, until its exec.
func probePort(port int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	return errors.Join(syscall.Bind(socket, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}), syscall.Close(socket))
}
