package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"

	"github.com/headwater/headwater/internal/devkit/child"
)

const (
	simulatorName = "simulator"
	replicaPrefix = "replica-"
)

func replicaName(number int) string { return replicaPrefix + strconv.Itoa(number) }

// fleet is the processes that should be running, by name. The name is also
// the Kafka client id, by which the screen tells the owners of partitions apart.
type fleet struct {
	program string
	env     []string
	running map[string]process
	started int
}

type process struct {
	*child.Process
	log *tail
	// address is where it serves HTTP, and serial its place in the order of starting.
	address string
	serial  int
}

func newFleet(program, brokers, prefix string) *fleet {
	return &fleet{
		program: program,
		running: map[string]process{},
		env: append(os.Environ(),
			"HEADWATER_DEVELOPMENT=true",
			"KAFKA_BROKERS="+brokers,
			"KAFKA_PREFIX="+prefix,
			"PEER_TOKEN="+rand.Text(), "PEER_TOKEN_FILE=", "PEER_ADDR=",
			"KAFKA_SESSION_TIMEOUT=6s", // the least that a stock broker allows
			"KAFKA_TRANSACTION_TIMEOUT=6s",
		),
	}
}

func (f *fleet) startReplicas(numbers ...int) error {
	for _, number := range numbers {
		if err := f.start(replicaName(number), "check"); err != nil {
			return err
		}
	}
	return nil
}

// startSimulator runs it until it is stopped, however long the steps take.
func (f *fleet) startSimulator(seed int64, rate int) error {
	return f.start(simulatorName, "simulate",
		fmt.Sprint("--warehouses=", warehouses), fmt.Sprint("--trucks=", trucks), fmt.Sprint("--goods=", goods),
		fmt.Sprint("--rounds=", math.MaxInt32), fmt.Sprint("--seed=", seed), fmt.Sprint("--rate=", rate))
}

func (f *fleet) start(name string, args ...string) error {
	address, err := child.FreeAddr()
	if err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	log := &tail{}
	cmd := exec.Command(f.program, args...)
	cmd.Env = append(slices.Clip(f.env), "KAFKA_CLIENT_ID="+name, "HTTP_ADDR="+address)
	cmd.Stdout, cmd.Stderr = log, log
	started, err := child.Start(cmd)
	if err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	f.started++
	f.running[name] = process{started, log, address, f.started}
	return nil
}

// replicas lists those that run, the oldest first.
func (f *fleet) replicas() (all []replica) {
	for name, p := range f.running {
		if name != simulatorName {
			all = append(all, replica{name, p.address})
		}
	}
	slices.SortFunc(all, func(a, b replica) int { return f.running[a.Name].serial - f.running[b.Name].serial })
	return all
}

// stop sends SIGTERM to all of them at once, and expects clean exits.
func (f *fleet) stop(ctx context.Context, names ...string) error {
	for _, name := range names {
		_ = f.running[name].Signal(syscall.SIGTERM) // if it has ended already, its exit code says why
	}
	for _, name := range names {
		p := f.running[name]
		code, err := p.Wait(ctx)
		if err != nil {
			return fmt.Errorf("stop %s: %w", name, err)
		}
		delete(f.running, name)
		if code != 0 {
			return fmt.Errorf("%s exited with code %d; its log ends:\n%s", name, code, p.log)
		}
	}
	return nil
}

func (f *fleet) kill(name string) {
	f.running[name].Kill()
	delete(f.running, name)
}

func (f *fleet) killAll() {
	for name := range f.running {
		f.kill(name)
	}
}

// check reports a process that ended without being told to.
func (f *fleet) check() error {
	for name, p := range f.running {
		if p.Exited() {
			return fmt.Errorf("%s ended unexpectedly; its log ends:\n%s", name, p.log)
		}
	}
	return nil
}

// tail keeps the end of a process's output. It is read only after the exit.
type tail struct{ kept []byte }

func (t *tail) Write(p []byte) (int, error) {
	const limit = 4 << 10
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-limit):]
	return len(p), nil
}

func (t *tail) String() string { return string(t.kept) }
