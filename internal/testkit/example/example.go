// Package example runs the documentation's Examples on the embedded broker.
//
// Only tests may import it.
package example

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/devkit/broker"
)

// Record is a record for the topic that the example's listener reads.
type Record struct {
	Key, Type, Value string
	Age              time.Duration
}

// Run sends the records to the topic, runs the module until the group has
// committed them, and prints the records of the topics to show.
func Run(module fx.Option, group, topic string, records []Record, show ...string) {
	b := must(broker.Start(broker.Config{Listen: "127.0.0.1:0"}))
	defer b.Close()
	client := must(kgo.NewClient(kgo.SeedBrokers(b.Addr()), kgo.DefaultProduceTopic(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords()))
	defer client.Close()
	admin := kadm.NewClient(client)
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	must(admin.CreateTopic(ctx, 1, 1, nil, topic))
	for _, r := range records {
		must(client.ProduceSync(ctx, &kgo.Record{
			Timestamp: time.Now().Add(-r.Age),
			Key:       []byte(r.Key), Value: []byte(r.Value), Headers: []kgo.RecordHeader{{Key: "event-type", Value: []byte(r.Type)}},
		}).First())
	}
	env := app.Env(map[string]string{"HEADWATER_DEVELOPMENT": "true", "KAFKA_BROKERS": b.Addr(), "KAFKA_PREFIX": "", "KAFKA_PARTITIONS": "1", "HTTP_ADDR": "off", "LOG_LEVEL": "fatal"})
	must(0, app.RunContext(ctx, env, module, app.Job(func(ctx context.Context) error {
		for poll := time.Tick(20 * time.Millisecond); len(records) > 0 && ctx.Err() == nil; <-poll {
			commits, _ := admin.FetchOffsets(ctx, group)
			if commit, ok := commits.Lookup(topic, 0); ok && commit.At >= int64(len(records)) {
				break
			}
		}
		return nil
	})))

	for _, name := range show {
		end, _ := must(admin.ListEndOffsets(ctx, name)).Lookup(name, 0)
		client.AddConsumeTopics(name)
		for next := int64(0); next < end.Offset; {
			fetches := client.PollFetches(ctx)
			for _, r := range must(fetches.Records(), fetches.Err()) {
				if next = r.Offset + 1; !r.Attrs.IsControl() {
					fmt.Printf("%s: %s %s\n", name, r.Key, r.Value)
				}
			}
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
