package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/devkit/child"
	"github.com/headwater/headwater/internal/devkit/inspect"
)

// replica is one process of a service, which is named by its command.
type replica struct {
	*child.Process
	service, addr string
}

func (r *replica) clientID() string { return strings.ReplaceAll(r.addr, ":", "-") }

// fleet is the replicas that should be running.
type fleet struct {
	program string
	// env is all that they get: the caller's own may name another cluster or database.
	env      []string
	replicas []*replica
}

func (f *fleet) add(services ...string) (err error) {
	for _, service := range services {
		r := &replica{service: service}
		if err = f.launch(r); err != nil {
			break
		}
		f.replicas = append(f.replicas, r)
	}
	return err
}

func (f *fleet) launch(r *replica) (err error) {
	if r.addr, err = child.FreeAddr(); err != nil {
		return err
	}
	cmd := exec.Command(f.program, r.service)
	cmd.Env, cmd.Stderr = append([]string{"HTTP_ADDR=" + r.addr, "KAFKA_CLIENT_ID=" + r.clientID()}, f.env...), os.Stderr
	started, err := child.Start(cmd)
	if err != nil {
		return fmt.Errorf("start orders %s: %w", r.service, err)
	}
	r.Process = started
	return nil
}

// replace sends SIGKILL to the first n replicas, and starts others in their places.
func (f *fleet) replace(n int) (err error) {
	for _, r := range f.replicas[:n] {
		r.Kill()
	}
	for _, r := range f.replicas[:n] {
		err = errors.Join(err, f.launch(r))
	}
	return err
}

// has tells a running replica from a killed one, which stays in its group until its session ends.
func (f *fleet) has(m inspect.Member) bool {
	return slices.ContainsFunc(f.replicas, func(r *replica) bool { return strings.HasPrefix(m.ClientID, r.clientID()) })
}

func (f *fleet) close() {
	for _, r := range f.replicas {
		r.Kill()
	}
}

// await tries until the result is nil. It gives up if a replica ends by itself, or with ctx.
func (f *fleet) await(ctx context.Context, try func() error) error {
	for tick := time.Tick(50 * time.Millisecond); ; {
		err := try()
		for _, r := range f.replicas {
			if r.Exited() {
				return fmt.Errorf("a replica of orders %s has ended unexpectedly", r.service)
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
