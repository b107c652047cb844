package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/find"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/replica"
	"github.com/headwater/headwater/internal/plan"
)

type findCommand struct {
	keyArguments
	Topic    []string `placeholder:"TOPIC" help:"Look in these topics too. May be repeated."`
	Mentions bool     `help:"Also count other keys' records that contain the key's bytes."`
	consoleFlags
	connectionFlags
}

func (findCommand) Help() string {
	return `It reads all of the group's topics, retry topics, dead letters and changelog. With a console it reads those of the whole service, its outputs among them. It exits with 3 if it finds the key.

Examples:
  headwater find accounts customer-17 --console localhost:8080 --mentions`
}

func (c findCommand) Run(ctx context.Context, screen *display.Screen) error {
	key, err := c.key()
	if err != nil {
		return err
	}
	cluster, err := c.connect(ctx, screen, c.Group)
	if err != nil {
		return err
	}
	defer cluster.Close()
	topics, err := c.topics(ctx, screen, cluster)
	if err != nil {
		return err
	}
	var places []find.Place
	var unread error
	for _, topic := range topics {
		place, err := find.In(ctx, cluster, topic, key, c.Mentions)
		if unread = errors.Join(unread, err); place.Records+place.Mentions > 0 {
			places = append(places, place)
		}
	}
	showRows(screen, places, []string{"TOPIC", "RECORDS", "MENTIONS", "LATEST", "UNTIL"}, func(p find.Place) []string {
		until := p.Until.Format(time.RFC3339)
		if p.Stays != "" {
			until = "no end: " + p.Stays
		}
		return []string{p.Topic, fmt.Sprint(p.Records), fmt.Sprint(p.Mentions), p.Latest.Format(time.RFC3339), until}
	})
	if screen.Notef("The key is in %d of these topics: %s.", len(places), strings.Join(topics, ", ")); len(places) > 0 {
		return cmp.Or(unread, errFindings)
	}
	return unread
}

func (c findCommand) topics(ctx context.Context, screen *display.Screen, cluster *remote.Cluster) ([]string, error) {
	group, err := cluster.Group(ctx, c.Group.local)
	if err != nil {
		return nil, err
	}
	all, err := cluster.Topics(ctx)
	if err != nil {
		return nil, err
	} else if i := slices.IndexFunc(c.Topic, func(topic string) bool { return !slices.Contains(all, topic) }); i >= 0 {
		return nil, fmt.Errorf("topic %s %w", cluster.Full(c.Topic[i]), remote.ErrNoTopic)
	}
	given := append(group.Topics(), c.Topic...)
	console, err := replica.New(c.Console, c.Timeout)
	if errors.Is(err, replica.ErrNoConsole) && c.Console == "" {
		screen.Notef("Only the service knows its outputs. Name them with --topic, or %v.", err)
		return find.Related(cluster, all, c.Group.local, given), nil
	} else if err != nil {
		return nil, err
	}
	declared, err := replica.Get[[]string](ctx, console, "topics")
	for _, topic := range declared {
		on, full := plan.SplitTopic(topic)
		if local, _ := cluster.Short(full); on == c.Group.cluster {
			given = append(given, local)
		} else {
			screen.Notef("Topic %s is on another cluster, and is not read.", topic)
		}
	}
	return find.Related(cluster, all, c.Group.local, given), err
}
