package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/headwater/headwater/bench/internal/meter"
	"github.com/headwater/headwater/bench/internal/result"
	"github.com/headwater/headwater/bench/internal/rig"
	"github.com/headwater/headwater/internal/testkit/pgserver"
)

// Options are the choices that change what is measured.
type Options struct {
	// Scale multiplies the full sizes, down to the tiny ones at 0.
	Scale float64
	// SpringThreads is for handlers that do not wait.
	SpringThreads, StreamsThreads int
	// Workers is Headwater's for the handler that waits.
	Workers int
	// Env is added to Headwater's environment.
	Env []string
	// Profiles is the directory for Headwater's CPU profiles, or empty for none.
	Profiles string
}

// Bench is what the workloads share. One goroutine uses it.
type Bench struct {
	Options
	Broker *rig.Broker
	// Database is nil until a workload starts it.
	Database *pgserver.Server
	Programs map[rig.Contender]rig.Program
	Scratch  string
	names    int
}

func (b *Bench) has(c rig.Contender) bool {
	_, built := b.Programs[c]
	return built
}

func (b *Bench) size(full, tiny int) int { return max(tiny, int(float64(full)*b.Scale)) }

func (b *Bench) newName(prefix string) string {
	b.names++
	return fmt.Sprint(prefix, "-", b.names)
}

// newTopic also creates the dead-letter topic, so that no contender's start includes that.
func (b *Bench) newTopic(ctx context.Context) (string, error) {
	return b.newTopicOf(ctx, rig.Partitions)
}

func (b *Bench) newTopicOf(ctx context.Context, partitions int) (string, error) {
	topic := b.newName("input")
	return topic, errors.Join(b.Broker.Create(ctx, int32(partitions), topic), b.Broker.Create(ctx, rig.Partitions, topic+"-dlt"))
}

// trial is one run of one case, with a consumer group of its own.
type trial struct {
	*Bench
	contender rig.Contender
	group     string
	profile   string
	processes []*rig.Process
}

// try leaves no process behind.
func (b *Bench) try(ctx context.Context, workload string, e entry) (result.Figures, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	t := &trial{Bench: b, contender: e.contender, group: b.newName(workload)}
	if b.Profiles != "" && e.contender.Ours() {
		t.profile = filepath.Join(b.Profiles, workload+"-"+strings.NewReplacer(", ", "-", " ", "-").Replace(e.name)+".prof")
	}
	defer func() {
		for _, p := range t.processes {
			p.Kill()
		}
	}()
	return e.run(ctx, t)
}

// start completes the plan, and runs the contender with it.
func (t *trial) start(plan meter.Plan, settings ...string) (*rig.Process, error) {
	plan.Brokers, plan.Group = cmp.Or(plan.Brokers, t.Broker.Addr), t.group
	if plan.ProfileTo > 0 {
		plan.Profile = t.profile
	}
	env := settings
	if t.contender.Ours() {
		env = append(append([]string{"KAFKA_BROKERS=" + plan.Brokers, "STATE_DIR=state", "HTTP_ADDR=127.0.0.1:0"}, settings...), t.Env...)
	}
	p, err := t.Programs[t.contender].Start(t.Scratch, plan, env)
	if err == nil {
		t.processes = append(t.processes, p)
	}
	return p, err
}

// threads is the contender's concurrency for a handler that does not wait.
func (t *trial) threads() int {
	return map[rig.Contender]int{rig.Spring: t.SpringThreads, rig.Streams: t.StreamsThreads}[t.contender]
}

func (t *trial) awaitCommits(ctx context.Context, p *rig.Process, topic string) error {
	return p.Until(ctx, "the last commit", func() bool { return t.Broker.CaughtUp(ctx, t.group, topic) })
}

func (t *trial) awaitMembers(ctx context.Context, p *rig.Process, topic string, members int) error {
	return p.Until(ctx, "the partitions to be shared", func() bool { return t.Broker.Shared(ctx, t.group, topic, members) })
}
