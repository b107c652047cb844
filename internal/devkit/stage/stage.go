// Package stage is where a demo with a database plays: an embedded broker, a SQLite file, and replicas as processes.
//
// It may import broker, child and inspect.
package stage

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/headwater/headwater/internal/devkit/broker"
)

// Config says what to set up.
type Config struct {
	// Program is the executable of the replicas, and Env their further variables.
	Program string
	Env     []string
	// Limit only ends a demo that is stuck.
	Limit time.Duration
	Out   io.Writer
}

// Stage belongs to one goroutine.
type Stage struct {
	// Brokers is the broker's address.
	Brokers string
	// Replicas are those that should be running.
	Replicas []*Replica

	config   Config
	database string
	began    time.Time
}

// Run calls play on a new stage. No process or file is left when it returns.
func Run(ctx context.Context, c Config, play func(context.Context, *Stage) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, c.Limit, fmt.Errorf("gave up after %s", c.Limit))
	defer cancel()
	dir, err := os.MkdirTemp("", filepath.Base(c.Program)+"-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	b, err := broker.Start(broker.Config{})
	if err != nil {
		return err
	}
	defer b.Close()
	s := &Stage{Brokers: b.Addr(), config: c, database: filepath.Join(dir, "demo.db"), began: time.Now()}
	// These are all that replicas get: the caller's own variables may name another cluster or database.
	s.config.Env = append([]string{
		"KAFKA_BROKERS=" + s.Brokers, "DATABASE_URL=sqlite:" + s.database, "PEER_TOKEN=" + rand.Text(), "STATE_DIR=" + dir,
		"KAFKA_SESSION_TIMEOUT=3s", "KAFKA_TRANSACTION_TIMEOUT=3s", "LOG_LEVEL=error", "LOG_FORMAT=console",
	}, c.Env...)
	defer func() { s.Kill(len(s.Replicas)) }()
	return play(ctx, s)
}

// Sayf prints a line.
func (s *Stage) Sayf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.config.Out, format+"\n", args...)
}

// Tellf prints a line after the time since the demo began.
func (s *Stage) Tellf(format string, args ...any) {
	s.Sayf("%5.1f s  %s", time.Since(s.began).Seconds(), fmt.Sprintf(format, args...))
}
