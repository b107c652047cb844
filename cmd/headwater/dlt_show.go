package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/wire"
	"github.com/headwater/headwater/internal/ops/letters"
)

type dltShowCommand struct {
	selectionFlags
	Limit uint `short:"n" placeholder:"N" help:"Stop after printing this many."`
	decodeFlags
}

func (dltShowCommand) Help() string {
	return `Examples:

  headwater dlt show orders 3:17
  headwater dlt show orders --cause Undecodable --limit 5`
}

var errLimit = errors.New("the limit is reached")

type shownLetter struct {
	ID          letters.ID `json:"id"`
	Group       string     `json:"group"`
	Cause       string     `json:"cause"`
	Message     string     `json:"message"`
	Origin      *origin    `json:"origin"`
	ReplayedAt  *time.Time `json:"replayed_at"`
	DismissedAt *time.Time `json:"dismissed_at"`
	// Record has all headers, also those that the fields above come from.
	Record wire.Record `json:"record"`
}

type origin struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
}

func (c dltShowCommand) Run(ctx context.Context, screen *display.Screen) error {
	viewer, err := c.viewer(screen)
	if err != nil {
		return err
	}
	return c.withTopic(ctx, screen, func(topic *letters.Topic) error {
		var printed uint
		err := topic.Each(ctx, c.selection(), func(l letters.Letter) error {
			shown := shownLetter{ID: l.ID, Group: l.Group, Cause: l.Failure.Cause, Message: l.Failure.Message, Record: viewer.view(topic.Name, wire.ForClient(l.Record))}
			if l.Topic != "" {
				shown.Origin = &origin{l.Topic, l.Failure.Partition, l.Failure.Offset}
			}
			if !l.Replayed.IsZero() {
				shown.ReplayedAt = &l.Replayed
			}
			if !l.Dismissed.IsZero() {
				shown.DismissedAt = &l.Dismissed
			}
			display.Result(screen, shown, func() { showLetter(screen, l, shown.Record) })
			if printed++; printed == c.Limit {
				return errLimit
			}
			return nil
		})
		if errors.Is(err, errLimit) {
			return nil
		} else if err == nil && printed == 0 {
			screen.Notef("Found no dead letters in %s.", topic.Name)
		}
		return err
	})
}

func showLetter(screen *display.Screen, l letters.Letter, view wire.Record) {
	from, replayed := "-", "no"
	if l.Topic != "" {
		from = fmt.Sprintf("%s %d:%d", l.Topic, l.Failure.Partition, l.Failure.Offset)
	}
	if !l.Replayed.IsZero() {
		replayed = l.Replayed.Format(timeLayout)
	} else if !l.Dismissed.IsZero() {
		replayed = "no, dismissed " + l.Dismissed.Format(timeLayout)
	}
	rows := [][]string{
		{"Dead letter", l.ID.String()}, {"Failed", l.Time().Format(timeLayout)}, {"Group", cmp.Or(l.Group, "-")}, {"Origin", from},
		{"Cause", cmp.Or(l.Failure.Cause, "-")}, {"Message", cmp.Or(l.Failure.Message, "-")}, {"Replayed", replayed}, {"Key", readable(view.KeyJSON, l.Record.Key)},
	}
	for _, h := range l.OwnHeaders() {
		rows = append(rows, []string{"Header", h.Name + "=" + orNull(h.Value)})
	}
	rows = append(rows, []string{"Value", readable(view.ValueJSON, l.Record.Value)})
	label := "Stack"
	for line := range strings.Lines(strings.TrimSpace(strings.TrimPrefix(l.Stack(), l.Failure.Message))) {
		rows, label = append(rows, []string{label, strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")}), ""
	}
	screen.Table(rows)
	screen.Linef("")
}
