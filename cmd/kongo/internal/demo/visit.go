package demo

import (
	"context"
	"slices"
)

const (
	maxReplicas = 8
	// maxEvents ends a visit, because the embedded broker keeps them all in memory.
	maxEvents = 2_000_000
)

// visitedStory hands over to a visitor in place of the planned disturbances.
var visitedStory = slices.Concat(story[:2], []step{{title: "Your turn: add, stop and kill replicas on the page", play: (*demo).visit, endless: true}}, story[5:])

func (d *demo) visit(ctx context.Context) error {
	d.open = true
	defer func() { d.open = false }()
	for next := len(d.fleet.replicas()) + 1; ; {
		var w wish
		_, err := d.watch(ctx, "a wish", func(v view) bool {
			select {
			case w = <-d.site.wishes:
			default:
			}
			if v.events() > maxEvents {
				w.action = "finish"
			}
			return w.action != ""
		})
		replicas := d.fleet.replicas()
		runs := slices.ContainsFunc(replicas, func(r replica) bool { return r.Name == w.replica })
		switch {
		case err != nil:
		case w.action == "finish" && len(replicas) == 0:
			return d.fleet.startReplicas(next)
		case w.action == "finish":
			return nil
		case w.action == "add" && len(replicas) < maxReplicas:
			err = d.fleet.startReplicas(next)
			next++
		case w.action == "kill" && runs:
			d.fleet.kill(w.replica)
		case w.action == "stop" && runs:
			err = d.fleet.stop(ctx, w.replica)
		}
		if err != nil {
			return err
		}
	}
}
