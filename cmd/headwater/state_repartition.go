package main

import (
	"context"
	"errors"
	"slices"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/stored"
	"github.com/headwater/headwater/internal/kafka"
)

type stateRepartitionCommand struct {
	Group       name     `arg:"" help:"The group, whose replicas must all be stopped."`
	Partitions  uint16   `placeholder:"N" help:"Give the group's topics this many partitions first (default: the count that they have)."`
	Topic       []string `placeholder:"TOPIC" help:"The topics that the group reads (default: all for which it has commits)."`
	Partitioner string   `enum:"murmur2,crc32,fnv1a" default:"murmur2" help:"The producers': murmur2 for Java and Headwater, crc32 for librdkafka, fnv1a for Sarama."`
	DryRun      bool     `help:"Show the move, and change nothing."`
	Force       bool     `help:"Move although some records will then be handled without their key's state."`
	connectionFlags
}

func (stateRepartitionCommand) Help() string {
	return `Stop the producers, let the service catch up, and stop it. If this command is interrupted, run it again: the service does not start until it has finished.

Examples:
  headwater state repartition accounts --partitions 24 --dry-run
  headwater state repartition accounts`
}

func (c stateRepartitionCommand) Run(ctx context.Context, screen *display.Screen) error {
	cluster, err := c.connect(ctx, screen, c.Group)
	if err != nil {
		return err
	}
	defer cluster.Close()
	i := slices.IndexFunc(kafka.Partitioners, func(p kafka.Partitioner) bool { return p.Name == c.Partitioner })
	move, err := stored.Prepare(ctx, cluster, stored.Request{Group: c.Group.local, Topics: c.Topic, Partitions: int32(c.Partitions), Partitioner: kafka.Partitioners[i], DryRun: c.DryRun})
	if err != nil {
		return err
	}
	if move.Unread > 0 {
		screen.Notef("%s that the group has not read would be handled without their key's state. Let the service catch up before its topics grow.", display.Count(move.Unread, "record"))
	}
	if move.DeadLetters > 0 {
		screen.Notef("%s would be replayed to a partition without their key's state. Replay or dismiss them first.", display.Count(move.DeadLetters, "dead letter"))
	}
	if move.Unread+move.DeadLetters > 0 && !c.Force && !c.DryRun {
		return errors.New("nothing was moved; to accept that, add --force")
	} else if !c.DryRun {
		if err := move.Apply(ctx, cluster); err != nil {
			return err
		}
	}
	display.Result(screen, move, func() {
		switch {
		case move.Applied:
			screen.Linef("The state of %s went from %d to %d partitions. Entries moved: %d.", move.Group, move.From, move.To, move.Entries)
		case move.From == move.To:
			screen.Linef("The state of %s has %s, as its topics do. To grow both, add --partitions.", move.Group, display.Count(int(move.To), "partition"))
		default:
			screen.Linef("Dry run: the state of %s would go from %d to %d partitions. Entries to move: %d.", move.Group, move.From, move.To, move.Entries)
		}
	})
	return nil
}
