package main

import (
	"context"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/internal/ops/letters"
)

type dltCommand struct {
	List    dltListCommand    `cmd:"" help:"Count a topic's dead letters by group and cause."`
	Show    dltShowCommand    `cmd:"" help:"Print dead letters in full."`
	Replay  dltReplayCommand  `cmd:"" help:"Send dead letters back to the group in which they failed, once each."`
	Dismiss dltDismissCommand `cmd:"" help:"Mark dead letters as dealt with, without replaying them."`
}

// selectionFlags are shared, so that what list and show print is what replay takes.
type selectionFlags struct {
	Topic   name          `arg:"" help:"The topic whose records failed, or its dead-letter topic."`
	From    string        `placeholder:"TOPIC" help:"Take its dead letters from this topic, as for listener.DeadLetterIf."`
	IDs     []letters.ID  `arg:"" optional:"" name:"id" help:"Only these dead letters, each as PARTITION:OFFSET."`
	Group   string        `group:"Selection" short:"g" placeholder:"GROUP" help:"Only those that failed in this group."`
	Cause   []string      `group:"Selection" sep:"none" placeholder:"CAUSE" help:"Only those with this cause, such as Permanent or Undecodable. Can be repeated."`
	Message []string      `group:"Selection" sep:"none" placeholder:"TEXT" help:"Only those whose error contains this text. Can be repeated."`
	Key     []string      `group:"Selection" short:"k" sep:"none" placeholder:"KEY" help:"Only those with this key. Can be repeated."`
	Since   remote.Moment `group:"Selection" placeholder:"TIME" help:"Only those that failed from this time, or duration before now."`
	Until   remote.Moment `group:"Selection" placeholder:"TIME" help:"Only those that failed before then."`
	connectionFlags
}

func (f selectionFlags) selection() letters.Selection {
	return letters.Selection{IDs: f.IDs, Group: f.Group, Causes: f.Cause, Messages: f.Message, Keys: f.Key, Since: f.Since.Time, Until: f.Until.Time}
}

// withTopic calls use with the dead-letter topic.
func (f selectionFlags) withTopic(ctx context.Context, screen *display.Screen, use func(*letters.Topic) error) error {
	cluster, err := f.connect(ctx, screen, f.Topic)
	if err != nil {
		return err
	}
	defer cluster.Close()
	var topic *letters.Topic
	if f.From == "" {
		topic, err = letters.Open(ctx, cluster.ForLetters(), cluster.Naming, f.Topic.local)
	} else {
		topic, err = letters.OpenShared(ctx, cluster.ForLetters(), f.From, func(source string) bool { return source == f.Topic.local })
	}
	if err != nil {
		return err
	}
	return use(topic)
}
