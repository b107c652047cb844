package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/seek"
)

type seekCommand struct {
	Group      name       `arg:"" help:"The group, whose replicas must all be stopped."`
	To         seekTarget `required:"" placeholder:"POSITION" help:"earliest, latest, committed, an offset, a time or a duration before now."`
	Topic      []name     `placeholder:"TOPIC" help:"Only these topics (default: all for which the group has commits)."`
	Partition  []int32    `short:"p" placeholder:"N" help:"Only these partitions."`
	DryRun     bool       `help:"Show the moves, and change nothing."`
	ResetState bool       `xor:"state" help:"Empty the state of the moved partitions, so that it is rebuilt from the records read."`
	NoEmit     bool       `help:"With --reset-state: the records that the group has handled before emit nothing again."`
	KeepState  bool       `xor:"state" help:"Leave the state, although records read again then count twice."`
	connectionFlags
}

// seekTarget has no position for the group's own commits.
type seekTarget struct{ position *remote.Position }

func (t *seekTarget) UnmarshalText(text []byte) error {
	if t.position = nil; string(text) == "committed" {
		return nil
	}
	t.position = new(remote.Position)
	return t.position.UnmarshalText(text)
}

func (seekCommand) Help() string {
	return `A group with state needs --reset-state or --keep-state.

Examples:

  headwater seek billing --to 2h --dry-run
  headwater seek billing --to 2026-03-01T08:00:00Z
  headwater seek billing --to 1042 --topic orders --partition 3
  headwater seek accounts --to earliest --reset-state --no-emit`
}

func (c seekCommand) Run(ctx context.Context, screen *display.Screen) error {
	request := seek.Request{Group: c.Group.local, To: c.To.position, NoEmit: c.NoEmit, Partitions: c.Partition, State: seek.Undecided}
	if c.NoEmit && !c.ResetState {
		return errors.New("--no-emit goes with --reset-state")
	} else if c.ResetState {
		request.State = seek.Reset
	} else if c.KeepState {
		request.State = seek.Keep
	}
	for _, topic := range c.Topic {
		if topic.cluster != "" && topic.cluster != c.Group.cluster {
			return fmt.Errorf("topic %s is on another cluster than the group: write that as %s/%s", topic, topic.cluster, c.Group.local)
		}
		request.Topics = append(request.Topics, topic.local)
	}
	cluster, err := c.connect(ctx, screen, c.Group)
	if err != nil {
		return err
	}
	defer cluster.Close()
	plan, err := seek.Prepare(ctx, cluster, request)
	if err != nil {
		return err
	}
	for _, line := range plan.Explain() {
		screen.Notef("%s", line)
	}
	if !c.DryRun {
		if err := plan.Apply(ctx, cluster); err != nil {
			return err
		}
	}
	display.Result(screen, plan, func() { showPlan(screen, plan) })
	return nil
}

func showPlan(screen *display.Screen, plan *seek.Plan) {
	rows := [][]string{{"TOPIC", "PARTITION", "FROM", "TO", "EFFECT"}}
	for _, m := range plan.Moves {
		effect := "none"
		switch {
		case m.From == nil:
			effect = "starts here"
		case m.To < *m.From:
			effect = fmt.Sprintf("repeats %d", *m.From-m.To)
		case m.To > *m.From:
			effect = fmt.Sprintf("skips %d", m.To-*m.From)
		}
		rows = append(rows, []string{m.Topic, fmt.Sprint(m.Partition), orDash(m.From), fmt.Sprint(m.To), effect})
	}
	switch screen.Table(rows); {
	case plan.Applied:
		screen.Linef("Moved %s in %s.", plan.Group, display.Count(len(plan.Moves), "partition"))
	case plan.Members > 0:
		screen.Linef("Dry run: nothing was moved. Stop the group's %s first.", display.Count(plan.Members, "replica"))
	default:
		screen.Linef("Dry run: nothing was moved.")
	}
}
