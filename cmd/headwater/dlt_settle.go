package main

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/internal/ops/letters"
)

// settleFlags are those of replay and dismiss.
type settleFlags struct {
	selectionFlags
	All    bool    `group:"Selection" help:"All that are pending. Needed if nothing else selects."`
	Limit  *uint32 `group:"Selection" short:"n" placeholder:"N" help:"Only the oldest N of the selection, as a trial."`
	Count  *uint32 `placeholder:"N" help:"Change nothing unless exactly N are selected, as a dry run has counted."`
	DryRun bool    `help:"Count, and change nothing."`
}

func (f settleFlags) Validate() error {
	switch {
	case f.Limit != nil && *f.Limit == 0, f.Count != nil && *f.Count == 0:
		return errors.New("--limit and --count must be at least 1")
	case slices.Contains(f.Message, ""):
		return errors.New("--message is empty, and would select every dead letter")
	case !f.All && len(f.IDs)+len(f.Group)+len(f.Cause)+len(f.Message)+len(f.Key) == 0 && f.Since.IsZero() && f.Until.IsZero():
		return errors.New("say which dead letters: by id, by a flag such as --group or --cause, or --all")
	}
	return nil
}

func (f settleFlags) settle(ctx context.Context, screen *display.Screen, request letters.Request, show func(letters.Outcome)) error {
	request.Selection, request.DryRun = f.selection(), f.DryRun
	if f.Limit != nil {
		request.Limit = int(*f.Limit)
	}
	if f.Count != nil {
		request.Count = int(*f.Count)
	}
	return f.withTopic(ctx, screen, func(topic *letters.Topic) error {
		outcome, err := topic.Settle(ctx, request)
		if err != nil {
			return err
		} else if show(outcome); outcome.Done == 0 && request.Group != "" {
			return noteOtherGroups(ctx, screen, topic, request.Selection)
		}
		return nil
	})
}

// noteOtherGroups is for a user who has named a listener, where the letters are those of a group that it runs besides its own.
func noteOtherGroups(ctx context.Context, screen *display.Screen, topic *letters.Topic, selection letters.Selection) error {
	named, pending := selection.Group, map[string]int{}
	selection.Group = ""
	causes, err := topic.Summarize(ctx, selection)
	for _, cause := range causes {
		if cause.Pending > 0 && cause.Group != "" && cause.Group != named {
			pending[cause.Group] += cause.Pending
		}
	}
	for _, group := range slices.Sorted(maps.Keys(pending)) {
		screen.Notef("Group %q has %s pending there.", group, display.Count(pending[group], "dead letter"))
	}
	return err
}

// leftOut is the rest of a replay's or a dismissal's result.
type leftOut struct {
	AlreadyReplayed  int    `json:"already_replayed"`
	AlreadyDismissed int    `json:"already_dismissed"`
	WithoutGroup     int    `json:"without_group"`
	BeyondLimit      int    `json:"beyond_limit"`
	Topic            string `json:"topic"`
	Group            string `json:"group"`
	DryRun           bool   `json:"dry_run"`
}

func (f settleFlags) leftOut(o letters.Outcome) leftOut {
	return leftOut{o.AlreadyReplayed, o.AlreadyDismissed, o.WithoutGroup, o.Left, o.Topic, o.Group, f.DryRun}
}

func (l leftOut) show(screen *display.Screen) {
	line := func(count int, why string) {
		if count > 0 {
			screen.Linef("Left out %d %s.", count, why)
		}
	}
	line(l.BeyondLimit, "beyond --limit")
	line(l.AlreadyReplayed, "replayed before")
	line(l.AlreadyDismissed, "dismissed before")
	line(l.WithoutGroup, "without a group: replay those by id, with --group")
}
