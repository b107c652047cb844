package dev

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/headwater/headwater/internal/devkit/broker"
)

// Config describes a run.
type Config struct {
	// Package is the service's main package, and Args are its arguments.
	Package  string
	Args     []string
	Replicas int
	// Listen is the broker's address.
	Listen  string
	DataDir string
	// HTTPPort is the first replica's, and the others follow. 0 picks free ones.
	HTTPPort int
	// Report is called from several goroutines.
	Report func(Event)
}

// Kind names an event.
type Kind string

// The kinds of event.
const (
	Building  Kind = "building"
	Listening Kind = "listening"
	Started   Kind = "started"
	Ready     Kind = "ready"
	Logged    Kind = "log"
	Exited    Kind = "exited"
)

// Event is something that happened in a run. Replicas count from 1.
type Event struct {
	Kind    Kind   `json:"event"`
	Replica int    `json:"replica,omitempty"`
	Address string `json:"address,omitempty"`
	PID     int    `json:"pid,omitempty"`
	Line    string `json:"line,omitempty"`
	// Code is the exit code, or -1 after a signal.
	Code *int `json:"code,omitempty"`
}

// Run returns when all replicas have exited, which they are told to when ctx ends.
// One that exits earlier is not replaced, so that its partitions can be seen to move.
func Run(ctx context.Context, cfg Config) error {
	lock, err := claim(cfg.DataDir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()

	cfg.Report(Event{Kind: Building})
	// Kept between runs, an unchanged program is not linked again.
	program := filepath.Join(cfg.DataDir, "service")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", program, cfg.Package).CombinedOutput(); err != nil {
		return fmt.Errorf("go build %s: %w\n%s", cfg.Package, err, out)
	}
	b, err := broker.Start(broker.Config{Listen: cfg.Listen, DataDir: filepath.Join(cfg.DataDir, "kafka"), AutoCreate: true})
	if err != nil {
		return fmt.Errorf("%w\nchoose another address with --listen", err)
	}
	defer b.Close()
	cfg.Report(Event{Kind: Listening, Address: b.Addr()})

	addresses, err := httpAddresses(cfg.HTTPPort, cfg.Replicas)
	if err != nil {
		return fmt.Errorf("%w\nchoose other ports with --http-port", err)
	}
	var replicas errgroup.Group
	peerToken := rand.Text()
	for i, address := range addresses {
		cmd := exec.Command(program, cfg.Args...)
		cmd.Env = append(environment(b.Addr(), address, i+1), "STATE_DIR="+filepath.Join(cfg.DataDir, fmt.Sprint("state-", i+1)))
		if os.Getenv("PEER_TOKEN")+os.Getenv("PEER_TOKEN_FILE") == "" {
			cmd.Env = append(cmd.Env, "PEER_TOKEN="+peerToken)
		}
		replicas.Go(func() error { return replica{i + 1, address, cfg.Report}.run(ctx, cmd) })
	}
	return replicas.Wait()
}

// claim makes the data directory, and keeps other runs out of it while the file is open.
func claim(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return nil, err
	}
	lock, err := os.Create(filepath.Join(dir, "lock"))
	if err != nil {
		return nil, err
	}
	if tryLock(lock) != nil {
		return nil, errors.Join(fmt.Errorf("another `headwater dev` is using %s", dir), lock.Close())
	}
	return lock, nil
}

func environment(brokers, httpAddress string, replica int) []string {
	env := append(os.Environ(),
		"HEADWATER_DEVELOPMENT=true",
		"KAFKA_BROKERS="+brokers,
		fmt.Sprintf("KAFKA_CLIENT_ID=replica-%d", replica),
		"HTTP_ADDR="+httpAddress,
		"LOG_FORMAT="+cmp.Or(os.Getenv("LOG_FORMAT"), "console"),
	)
	// The shell may be set up for a real cluster. An empty variable counts as unset.
	for _, name := range []string{"TLS", "TLS_CA_FILE", "TLS_CERT_FILE", "TLS_KEY_FILE", "SASL_MECHANISM", "REPLICATION_FACTOR", "CREATE_TOPICS", "PROPERTY_SECURITY_PROTOCOL"} {
		env = append(env, "KAFKA_"+name+"=")
	}
	for _, secret := range []string{"TLS_KEY_PASSWORD", "SASL_USERNAME", "SASL_PASSWORD"} {
		env = append(env, "KAFKA_"+secret+"=", "KAFKA_"+secret+"_FILE=")
	}
	return env
}
