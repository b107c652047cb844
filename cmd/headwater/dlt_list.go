package main

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/internal/ops/letters"
)

type dltListCommand struct{ selectionFlags }

func (dltListCommand) Help() string {
	return `Errors that differ only in words with digits count as one. EXAMPLE is the id of the latest.

Examples:

  headwater dlt list orders
  headwater dlt list orders --group billing --since 24h`
}

func (c dltListCommand) Run(ctx context.Context, screen *display.Screen) error {
	return c.withTopic(ctx, screen, func(topic *letters.Topic) error {
		causes, err := topic.Summarize(ctx, c.selection())
		if err != nil {
			return err
		}
		rows := [][]string{{"GROUP", "CAUSE", "PENDING", "REPLAYED", "DISMISSED", "LAST", "EXAMPLE", "MESSAGE"}}
		for _, cause := range causes {
			display.Result(screen, cause, func() {
				rows = append(rows, []string{
					cmp.Or(cause.Group, "-"), cmp.Or(cause.Cause, "-"), strconv.Itoa(cause.Pending), strconv.Itoa(cause.Replayed), strconv.Itoa(cause.Dismissed),
					cause.Last.Format(time.RFC3339), cause.Example.String(), display.Clip(cause.Message, 100),
				})
			})
		}
		if len(causes) == 0 {
			screen.Notef("Found no dead letters in %s.", topic.Name)
		} else if !screen.JSON {
			screen.Table(rows)
		}
		return nil
	})
}
