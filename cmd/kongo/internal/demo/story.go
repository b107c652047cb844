package demo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// The size of the world.
const (
	warehouses = 100
	trucks     = 200
	goods      = 10_000
)

// pause gives a person time to read a state before the next step changes it.
const pause = 3 * time.Second

type step struct {
	title string
	play  func(*demo, context.Context) error
	// endless is set where a visitor, not the clock, ends it.
	endless bool
}

var story = []step{
	{title: "Start one replica and the simulator", play: (*demo).begin},
	{title: "Scale to three replicas: partitions move, and their state with them", play: (*demo).scaleUp},
	{title: "Kill replica 2 with SIGKILL: the others take over when its session ends", play: (*demo).crash},
	{title: "Stop every replica while events keep coming", play: (*demo).stopAll},
	{title: "Start three new replicas: they restore the state and catch up", play: (*demo).restart},
	{title: "Stop the simulator and finish the last events", play: (*demo).drain},
	{title: "Compare with a plain single-process pass over the same events", play: (*demo).verify},
}

func (d *demo) begin(ctx context.Context) error {
	if err := errors.Join(d.fleet.startReplicas(1), d.fleet.startSimulator(d.config.Seed, d.config.Rate)); err != nil {
		return err
	}
	return d.settle(ctx, 1)
}

func (d *demo) scaleUp(ctx context.Context) error {
	if err := d.fleet.startReplicas(2, 3); err != nil {
		return err
	}
	return d.settle(ctx, 3)
}

func (d *demo) crash(ctx context.Context) error {
	d.fleet.kill(replicaName(2))
	return d.settle(ctx, 2)
}

func (d *demo) stopAll(ctx context.Context) error {
	if err := d.fleet.stop(ctx, replicaName(1), replicaName(3)); err != nil {
		return err
	}
	return d.linger(ctx)
}

func (d *demo) restart(ctx context.Context) error {
	if err := d.fleet.startReplicas(4, 5, 6); err != nil {
		return err
	}
	return d.settle(ctx, 3)
}

func (d *demo) drain(ctx context.Context) error {
	d.site.ending.Store(true)
	if err := d.fleet.stop(ctx, simulatorName); err != nil {
		return err
	}
	if _, err := d.watch(ctx, "a lag of 0", func(v view) bool { return v.lag() == 0 }); err != nil {
		return err
	}
	return d.fleet.stop(ctx, slices.Collect(maps.Keys(d.fleet.running))...)
}

func (d *demo) verify(ctx context.Context) error {
	verdict, err := d.watcher.judge(ctx)
	if err != nil {
		return err
	}
	d.screen.verdict(verdict)
	d.site.verdict.Store(verdict.shown())
	return verdict.err()
}

// settle waits until n replicas share the partitions and have each got on
// with theirs, so that the next step never hides a failure of this one.
func (d *demo) settle(ctx context.Context, n int) error {
	shared, err := d.watch(ctx, fmt.Sprintf("%d replicas to share the partitions", n), func(v view) bool { return v.sharedBy(n) })
	if err != nil {
		return err
	}
	if _, err := d.watch(ctx, "the replicas to catch up", func(v view) bool { return v.handledAllOf(shared) }); err != nil {
		return err
	}
	return d.linger(ctx)
}

func (d *demo) linger(ctx context.Context) error {
	until := time.Now().Add(pause)
	_, err := d.watch(ctx, "the cluster to answer", func(view) bool { return time.Now().After(until) })
	return err
}
