package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/wire"
	"github.com/headwater/headwater/internal/record"
)

type tailCommand struct {
	Topic     name             `arg:"" help:"The topic."`
	From      *remote.Position `placeholder:"POSITION" help:"earliest, latest, an offset, a time or a duration before now (default latest; earliest with --no-follow)."`
	Follow    bool             `default:"true" negatable:"" help:"Wait for new records (default on)."`
	Limit     uint             `short:"n" placeholder:"N" help:"Stop after printing this many."`
	Key       []string         `short:"k" sep:"none" placeholder:"KEY" help:"Only records with this key, or this value of its only column. Can be repeated."`
	Type      string           `short:"t" placeholder:"TYPE" help:"Short for --header event-type=TYPE."`
	Header    []header         `short:"H" sep:"none" placeholder:"NAME=VALUE" help:"Only records with this header. Can be repeated; all must match."`
	Partition []int32          `short:"p" placeholder:"N" help:"Only these partitions."`
	decodeFlags
	connectionFlags
}

func (tailCommand) Help() string {
	return `It joins no group and reads only committed records. They are in order within each partition. With SCHEMA_REGISTRY_URL, Avro and Protobuf are shown as JSON. Kafka Connect's records are shown without their schema, and Debezium's as the operation and the rows.

Examples:

  headwater tail invoices
  headwater tail orders --from 15m --type order.placed
  headwater tail orders --no-follow --key o1 --json`
}

func (c tailCommand) Run(ctx context.Context, screen *display.Screen) error {
	viewer, err := c.viewer(screen)
	if err != nil {
		return err
	}
	cluster, err := c.connect(ctx, screen, c.Topic)
	if err != nil {
		return err
	}
	defer cluster.Close()
	spans, err := cluster.Spans(ctx, c.Topic.local)
	if err != nil {
		return err
	}
	if spans, err = spans.Only(c.Partition); err != nil {
		return err
	}
	var from remote.Position
	if c.From != nil {
		from = *c.From
	} else if c.Follow {
		from = remote.Latest
	}
	if spans, err = cluster.From(ctx, c.Topic.local, spans, from); err != nil {
		return err
	}

	read := cluster.Read
	if c.Follow {
		read = cluster.Follow
		screen.Notef("Following %s; Ctrl-C stops.", c.Topic)
	}
	var printed uint
	wanted := headers(c.Type, c.Header)
	return read(ctx, c.Topic.local, spans, func(r *kgo.Record) error {
		if len(c.Key) > 0 && !viewer.hasKey(r, c.Key) || slices.ContainsFunc(wanted, func(h kgo.RecordHeader) bool { return !has(r, h) }) {
			return nil
		}
		view := viewer.view(c.Topic.local, r)
		display.Result(screen, view, func() { screen.Linef("%s", oneLine(r, view)) })
		if printed++; printed == c.Limit {
			return remote.ErrEnough
		}
		return nil
	})
}

// has goes by the last header of a name, with or without Spring's quotes, as routing does.
func has(r *kgo.Record, wanted kgo.RecordHeader) bool {
	headers := record.Record{Headers: wire.Headers(r)}
	value := headers.Header(wanted.Key)
	return value != nil && (bytes.Equal(value, wanted.Value) || bytes.Equal(headers.HeaderText(wanted.Key), wanted.Value))
}

const timeLayout = "2006-01-02T15:04:05.000Z07:00"

func oneLine(r *kgo.Record, view wire.Record) string {
	pairs := make([]string, len(r.Headers))
	for i, h := range r.Headers {
		pairs[i] = h.Key + "=" + orNull(h.Value)
	}
	return fmt.Sprintf("%s  %d:%d  %s  [%s]  %s", wire.Time(r).Format(timeLayout), r.Partition, r.Offset,
		cmp.Or(view.KeySummary, readable(view.KeyJSON, r.Key)), strings.Join(pairs, " "), cmp.Or(view.ValueSummary, readable(view.ValueJSON, r.Value)))
}

func orNull(data []byte) string {
	if data == nil {
		return "(null)"
	}
	return string(data)
}
