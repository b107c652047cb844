package demo

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/devkit/broker"
	"github.com/headwater/headwater/internal/devkit/child"
)

// stage is the broker, the processes on it, and what has been seen of them.
type stage struct {
	program string
	broker  *broker.Broker
	client  *kgo.Client
	admin   *kadm.Client
	// running has the command of each process that the demo has not killed.
	running map[*child.Process]string
	samples []sample
}

func newStage(program string) (*stage, error) {
	b, err := broker.Start(broker.Config{})
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.MetadataMinAge(refresh))
	if err != nil {
		b.Close()
		return nil, err
	}
	return &stage{program: program, broker: b, client: client, admin: kadm.NewClient(client), running: map[*child.Process]string{}}, nil
}

func (s *stage) close() {
	for p := range s.running {
		s.kill(p)
	}
	s.client.Close()
	s.broker.Close()
}

// start gives the process none of the caller's environment, which may be set up for
// another cluster. Its errors go to the caller's terminal.
func (s *stage) start(args ...string) (*child.Process, error) {
	cmd := exec.Command(s.program, args...)
	cmd.Stderr = os.Stderr
	cmd.Env = []string{
		"HEADWATER_DEVELOPMENT=true", "KAFKA_BROKERS=" + s.broker.Addr(), "HTTP_ADDR=off", "LOG_LEVEL=error", "LOG_FORMAT=console",
		// The killed replica's session and transaction end within the outage.
		"KAFKA_SESSION_TIMEOUT=4s", "KAFKA_TRANSACTION_TIMEOUT=4s",
	}
	p, err := child.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("start triangle %s: %w", args[0], err)
	}
	s.running[p] = args[0]
	return p, nil
}

func (s *stage) kill(p *child.Process) {
	p.Kill()
	delete(s.running, p)
}

// check reports a process that has failed.
func (s *stage) check(ctx context.Context) error {
	for p, command := range s.running {
		if !p.Exited() {
			continue
		}
		if code, _ := p.Wait(ctx); code != 0 {
			return fmt.Errorf("triangle %s ended unexpectedly, with code %d", command, code)
		}
	}
	return nil
}
