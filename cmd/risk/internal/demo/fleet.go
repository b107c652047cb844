package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/headwater/headwater/internal/devkit/child"
)

type replica struct {
	*child.Process
	addr string
}

// fleet is the replicas that should be running, oldest first.
type fleet struct {
	program string
	// env is all that they get: the caller's own may name another cluster or database.
	env      []string
	replicas []replica
}

func (f *fleet) add(n int) error {
	for range n {
		addr, err := child.FreeAddr()
		if err != nil {
			return err
		}
		cmd := exec.Command(f.program, "run")
		cmd.Env, cmd.Stderr = append([]string{"HTTP_ADDR=" + addr}, f.env...), os.Stderr
		started, err := child.Start(cmd)
		if err != nil {
			return fmt.Errorf("start risk run: %w", err)
		}
		f.replicas = append(f.replicas, replica{started, addr})
	}
	return nil
}

// kill sends SIGKILL to the oldest n.
func (f *fleet) kill(n int) {
	for _, r := range f.replicas[:n] {
		r.Kill()
	}
	f.replicas = f.replicas[n:]
}

func (f *fleet) close() { f.kill(len(f.replicas)) }

// await tries until the result is nil. It gives up if a replica ends by itself, or with ctx.
func (f *fleet) await(ctx context.Context, try func() error) error {
	for tick := time.Tick(20 * time.Millisecond); !slices.ContainsFunc(f.replicas, replica.Exited); {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), err)
		}
	}
	return errors.New("a replica has ended unexpectedly")
}
