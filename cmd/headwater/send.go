package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/term"

	"github.com/headwater/headwater/cmd/headwater/internal/display"
	"github.com/headwater/headwater/cmd/headwater/internal/remote"
	"github.com/headwater/headwater/cmd/headwater/internal/wire"
	"github.com/headwater/headwater/internal/record"
)

type sendCommand struct {
	Topic     name     `arg:"" help:"The topic, which must exist."`
	Value     *string  `arg:"" optional:"" help:"One record's value. Without it, each line of standard input is one."`
	Key       *string  `short:"k" placeholder:"KEY" help:"The key, which picks the partition as Java clients do."`
	Type      string   `short:"t" placeholder:"TYPE" help:"Short for --header event-type=TYPE."`
	Header    []header `short:"H" sep:"none" placeholder:"NAME=VALUE" help:"A header. Can be repeated."`
	Partition *int32   `short:"p" placeholder:"N" help:"Write to this partition, whatever the key."`
	Tombstone bool     `xor:"source" help:"Send one record with a null value."`
	File      string   `short:"f" xor:"source" placeholder:"FILE" help:"Read whole records from JSON Lines; - is standard input. The flags above are defaults."`
	Now       bool     `help:"Give the records the present time, in place of the timestamps in --file."`
	encodeFlags
	connectionFlags
}

func (sendCommand) Help() string {
	return `All input is checked before any is sent. A line may have 8 MiB, and the input 256 MiB or a million records.

A line of --file looks like this, or like the output of tail --json:

  {"key":"o1","headers":{"event-type":"order.placed"},"value":{"id":"o1"}}

The value is required. In it and the key, a string is sent as its text, and other JSON as it is written; value_base64 and key_base64 take binary data. The headers can also be a list of objects, each with a name and a value or value_base64. A timestamp is RFC 3339 or milliseconds since 1970, and Kafka's retention goes by it. With a schema, value_json and key_json come first. The other fields of tail --json are ignored.

Protobuf has its standard JSON form, and its imports are looked for in the file's folder and above. In Avro, a decimal is a number, a time is ISO 8601 text, bytes are base64, and a union with several branches besides null is {"branch": value}. A field that is left out takes its default. An unknown field is an error, and so is a value that would be rounded.

Examples:

  headwater send orders '{"id":"o1","total":30}' --key o1 --type order.placed
  headwater send orders --file orders.jsonl
  headwater send orders '{"id":"o1","total":30}' --registered
  seq 100 | headwater send numbers`
}

func (c sendCommand) Validate() error {
	if c.Value != nil && (c.Tombstone || c.File != "") {
		return errors.New("a value goes with neither --tombstone nor --file")
	}
	return nil
}

type sent struct {
	Topic string `json:"topic"`
	Sent  int    `json:"sent"`
	// Partition and Offset are those of the last record.
	Partition *int32 `json:"partition"`
	Offset    *int64 `json:"offset"`
}

func (c sendCommand) Run(ctx context.Context, screen *display.Screen) error {
	cluster, err := c.connect(ctx, screen, c.Topic)
	if err != nil {
		return err
	}
	defer cluster.Close()
	template, err := c.template(ctx, cluster)
	if err != nil {
		return err
	}
	config, err := cluster.TopicConfig(ctx, c.Topic.local)
	if err != nil {
		return err
	}
	records, err := c.records(ctx, screen, template, acceptedBy(c.Topic.local, config))
	if err != nil {
		return fmt.Errorf("%w\nnothing was sent", err)
	}
	producer, err := cluster.Producer(config)
	if err != nil {
		return err
	}
	defer producer.Close()

	const atOnce = 2000
	result := sent{Topic: c.Topic.local}
	for some := range slices.Chunk(records, atOnce) {
		if _, err := cluster.Write(ctx, producer, some); err != nil {
			return fmt.Errorf("the first %d of %d records were sent, and perhaps some of the next %d: %w", result.Sent, len(records), len(some), err)
		}
		last := some[len(some)-1]
		result.Sent, result.Partition, result.Offset = result.Sent+len(some), &last.Partition, &last.Offset
		screen.Progress("sending", int64(result.Sent), int64(len(records)))
	}
	display.Result(screen, result, func() {
		if result.Sent == 1 {
			screen.Linef("Sent 1 record to %s, at %d:%d.", c.Topic, *result.Partition, *result.Offset)
		} else {
			screen.Linef("Sent %d records to %s.", result.Sent, c.Topic)
		}
	})
	return nil
}

// template is the record that the flags describe.
func (c sendCommand) template(ctx context.Context, cluster *remote.Cluster) (kgo.Record, error) {
	r := kgo.Record{Topic: cluster.Full(c.Topic.local), Partition: remote.ByKey, Headers: headers(c.Type, c.Header)}
	if c.Key != nil {
		r.Key = []byte(*c.Key)
	}
	if c.Value != nil {
		r.Value = []byte(*c.Value)
	}
	spans, err := cluster.Spans(ctx, c.Topic.local)
	if errors.Is(err, remote.ErrNoTopic) {
		return r, fmt.Errorf("%w: check its name and KAFKA_PREFIX, or start a service that uses it", err)
	} else if err == nil && c.Partition != nil {
		r.Partition = *c.Partition
		_, err = spans.Only([]int32{r.Partition})
	}
	return r, err
}

func (c sendCommand) records(ctx context.Context, screen *display.Screen, template kgo.Record, check func(*kgo.Record) error) ([]*kgo.Record, error) {
	e, err := c.encoders(template.Topic)
	if err != nil {
		return nil, err
	}
	finish := func(r *kgo.Record) error {
		if err := e.encode(r); err != nil {
			return err
		}
		return check(r)
	}
	if c.Value != nil || c.Tombstone {
		return []*kgo.Record{&template}, finish(&template)
	}
	in, parse := os.Stdin, wire.ParseValue
	if c.File != "" {
		parse = wire.Encoded{Key: e.key != nil, Value: e.value != nil, Now: c.Now}.ParseJSON
	}
	if c.File != "" && c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		in = file
	} else if term.IsTerminal(int(in.Fd())) {
		screen.Notef("Type a record on each line. Ctrl-D sends them.")
	}
	return wire.ReadLines(ctx, in, template, func(line []byte, r *kgo.Record) error {
		if err := parse(line, r); err != nil {
			return err
		}
		return finish(r)
	})
}

// acceptedBy returns the check that a service makes of its emits.
func acceptedBy(name string, config remote.TopicConfig) func(*kgo.Record) error {
	topic := &record.Topic{Name: name}
	topic.Learn(record.Facts{MaxBytes: config.MaxBytes(), Compacted: config.Compacted()})
	return func(r *kgo.Record) error {
		return (&record.Out{Topic: topic, Key: r.Key, Value: r.Value, Headers: wire.Headers(r)}).Check()
	}
}
