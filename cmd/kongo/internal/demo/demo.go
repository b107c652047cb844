package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/headwater/headwater/internal/devkit/broker"
)

// Config says where and how fast the demo runs.
type Config struct {
	// Program is the kongo executable, which is run for replicas and the simulator.
	Program string
	// Brokers is the cluster to use. Empty starts the embedded broker.
	Brokers string
	// Seed and Rate, in events a second, go to the simulator.
	Seed int64
	Rate int
	// Stay lets a visitor disturb the replicas, from the page.
	Stay bool
	// Addr is where the page is served.
	Addr string
	// Out gets the report, in colour if it is a terminal.
	Out *os.File
}

const (
	// stepTimeout only ends a demo that is stuck.
	stepTimeout = 90 * time.Second
	refresh     = 250 * time.Millisecond
)

type demo struct {
	config  Config
	screen  *screen
	watcher *watcher
	fleet   *fleet
	site    *site
	tally   tally
	// step is the title of the one being played. Open is set while it takes wishes.
	step string
	open bool
}

// Run plays the demo and returns nil if the replicas' output was exact. No
// process that it started is left when it returns.
func Run(ctx context.Context, config Config) error {
	if config.Rate < 1 {
		return fmt.Errorf("rate must be at least 1, not %d", config.Rate)
	}
	err := run(ctx, config)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("demo stopped early: %w", context.Cause(ctx))
	}
	return err
}

func run(ctx context.Context, config Config) error {
	brokers, prefix := config.Brokers, "demo-"+strings.ToLower(rand.Text()[:6])+"."
	where := fmt.Sprintf("Kafka at %s, under topics named %s*, which stay afterwards", brokers, prefix)
	if brokers == "" {
		embedded, err := broker.Start(broker.Config{})
		if err != nil {
			return err
		}
		defer embedded.Close()
		brokers, prefix = embedded.Addr(), ""
		where = "an embedded broker at " + brokers
	}

	w, err := newWatcher(ctx, brokers, prefix)
	if err != nil {
		return err
	}
	defer w.close()
	d := &demo{config: config, screen: newScreen(config.Out), watcher: w, fleet: newFleet(config.Program, brokers, prefix)}
	defer d.fleet.killAll()

	if d.site, err = startSite(ctx, config.Addr); err != nil {
		return err
	}
	defer d.site.close()
	d.tally.byLocation = map[string]int{}

	d.screen.introduce(where, config.Rate, d.site.address)
	steps := story
	if config.Stay {
		steps = visitedStory
	}
	for i, step := range steps {
		d.step = step.title
		d.screen.heading(i+1, len(steps), step.title)
		if err := d.play(ctx, step); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

func (d *demo) play(ctx context.Context, s step) error {
	if s.endless {
		return s.play(d, ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, stepTimeout, fmt.Errorf("gave up after %s", stepTimeout))
	defer cancel()
	return s.play(d, ctx)
}

// watch shows the cluster until done holds, and returns that view. A failed
// look is tried again, because topics and coordinators take a moment to appear.
func (d *demo) watch(ctx context.Context, what string, done func(view) bool) (view, error) {
	tick := time.NewTicker(refresh)
	defer tick.Stop()
	for {
		if err := d.fleet.check(); err != nil {
			return view{}, err
		}
		v, err := d.watcher.look(ctx)
		if err == nil {
			d.screen.status(v)
			d.publish(v)
			if done(v) {
				return v, nil
			}
		}
		select {
		case <-tick.C:
		case <-ctx.Done():
			if err != nil {
				what += fmt.Sprintf(" (%v)", err)
			}
			return view{}, fmt.Errorf("waiting for %s: %w", what, context.Cause(ctx))
		}
	}
}
