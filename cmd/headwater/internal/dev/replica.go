package dev

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/headwater/headwater/internal/devkit/child"
)

type replica struct {
	number  int
	address string
	report  func(Event)
}

// run returns when the process has ended.
func (r replica) run(ctx context.Context, cmd *exec.Cmd) error {
	output := &lineWriter{emit: func(line string) { r.report(Event{Kind: Logged, Replica: r.number, Line: line}) }}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = output, output, time.Second
	process, err := child.Start(cmd)
	if err != nil {
		return fmt.Errorf("start replica %d, which must be of a main package: %w", r.number, err)
	}
	r.report(Event{Kind: Started, Replica: r.number, PID: process.Pid(), Address: r.address})
	defer context.AfterFunc(ctx, func() { _ = process.Signal(syscall.SIGTERM) })() // fails only when it is gone

	probing, stopProbing := context.WithCancel(ctx)
	var prober sync.WaitGroup
	prober.Go(func() { r.awaitReady(probing) })
	// The service bounds its own shutdown, by SHUTDOWN_TIMEOUT.
	code, _ := process.Wait(context.WithoutCancel(ctx))
	stopProbing()
	prober.Wait()
	output.flush()
	r.report(Event{Kind: Exited, Replica: r.number, Code: &code})
	if code > 0 {
		return fmt.Errorf("replica %d exited with code %d", r.number, code)
	}
	return nil
}

func (r replica) awaitReady(ctx context.Context) {
	client := http.Client{Timeout: time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(200 * time.Millisecond):
		}
		if response, err := client.Get("http://" + r.address + "/readyz"); err == nil {
			if _ = response.Body.Close(); response.StatusCode == http.StatusOK {
				r.report(Event{Kind: Ready, Replica: r.number, Address: r.address})
				return
			}
		}
	}
}

// httpAddresses returns n loopback addresses that were free a moment ago.
func httpAddresses(firstPort, n int) (addresses []string, err error) {
	for i := range n {
		port := 0
		if firstPort != 0 {
			port = firstPort + i
		}
		probe, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
		if err != nil {
			return nil, err
		}
		defer func() { _ = probe.Close() }() // not before all are chosen, or two could be the same
		addresses = append(addresses, probe.Addr().String())
	}
	return addresses, nil
}

// lineWriter emits whole lines, so that those of several replicas do not mix.
type lineWriter struct {
	emit    func(string)
	partial []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	const longest = 64 << 10
	for line := range bytes.Lines(data) {
		if w.partial = append(w.partial, line...); line[len(line)-1] == '\n' || len(w.partial) > longest {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if len(w.partial) > 0 {
		w.emit(string(bytes.TrimRight(w.partial, "\r\n")))
		w.partial = w.partial[:0]
	}
}
