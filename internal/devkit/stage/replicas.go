package stage

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/devkit/child"
	"github.com/headwater/headwater/internal/devkit/inspect"
)

// Replica is one process of a service.
type Replica struct {
	// Addr is its HTTP_ADDR.
	Addr string

	command string
	process *child.Process
}

func (r *Replica) clientID() string { return strings.ReplaceAll(r.Addr, ":", "-") }

// Add starts a replica for each of the program's commands.
func (s *Stage) Add(commands ...string) error {
	for _, command := range commands {
		r, err := s.launch(command)
		if err != nil {
			return err
		}
		s.Replicas = append(s.Replicas, r)
	}
	return nil
}

func (s *Stage) launch(command string) (_ *Replica, err error) {
	r := &Replica{command: command}
	if r.Addr, err = child.FreeAddr(); err != nil {
		return nil, err
	}
	cmd := exec.Command(s.config.Program, command)
	cmd.Env, cmd.Stderr = append([]string{"HTTP_ADDR=" + r.Addr, "KAFKA_CLIENT_ID=" + r.clientID()}, s.config.Env...), os.Stderr
	if r.process, err = child.Start(cmd); err != nil {
		return nil, fmt.Errorf("start a replica of %s: %w", command, err)
	}
	return r, nil
}

// Kill sends SIGKILL to the first n replicas.
func (s *Stage) Kill(n int) {
	for _, r := range s.Replicas[:n] {
		r.process.Kill()
	}
	s.Replicas = s.Replicas[n:]
}

// Replace kills the first n replicas, and starts others in their places.
func (s *Stage) Replace(n int) error {
	killed := s.Replicas[:n]
	s.Kill(n)
	for i, old := range killed {
		r, err := s.launch(old.command)
		if err != nil {
			return err
		}
		s.Replicas = slices.Insert(s.Replicas, i, r)
	}
	return nil
}

// Has tells a running replica from a killed one, which stays in its group until its session ends.
func (s *Stage) Has(m inspect.Member) bool {
	return slices.ContainsFunc(s.Replicas, func(r *Replica) bool { return strings.HasPrefix(m.ClientID, r.clientID()) })
}

// Await tries until the result is nil. It gives up if a replica ends by itself, or with ctx.
func (s *Stage) Await(ctx context.Context, try func() error) error {
	for tick := time.Tick(20 * time.Millisecond); ; {
		err := try()
		for _, r := range s.Replicas {
			if r.process.Exited() {
				return fmt.Errorf("a replica of %s has ended unexpectedly", r.command)
			}
		}
		if err == nil {
			return nil
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
}
