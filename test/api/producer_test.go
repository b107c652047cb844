package api_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

func TestProducerPartitionsAsJavaClientsDoAndKeepsOrderPastAFullQueue(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	var messages []listener.Message[order]
	for i := range 2000 {
		messages = append(messages, listener.Message[order]{Key: fmt.Sprint("ключ-", i%50), Value: order{i}})
	}
	err := app.RunContext(t.Context(), settings(k),
		app.Env(map[string]string{"KAFKA_PROPERTY_QUEUE_BUFFERING_MAX_MESSAGES": "100"}),
		app.Topics(app.Topic{Name: "orders", Partitions: 7, Config: map[string]string{"max.message.bytes": "50000"}}),
		listener.Produces[order]("orders", listener.Type("order.placed")),
		app.Job(func(ctx context.Context, orders listener.Producer[order]) error {
			if err := orders.Send(ctx, strings.Repeat("k", 60_000), order{}); err == nil || !strings.Contains(err.Error(), "too large") {
				t.Errorf("an oversized record gave %v", err)
			}
			return orders.SendAll(ctx, messages)
		}))
	if err != nil {
		t.Fatal(err)
	}

	records := k.Read("orders")
	if len(records) != len(messages) {
		t.Fatalf("%d records, want %d", len(records), len(messages))
	}
	java := kgo.StickyKeyPartitioner(nil).ForTopic("")
	last := map[string]int{}
	for _, r := range records {
		var id int
		if _, err := fmt.Sscanf(string(r.Value), `{"id":%d}`, &id); err != nil || id < last[string(r.Key)] {
			t.Fatalf("%s follows %d (%v)", r.Value, last[string(r.Key)], err)
		}
		last[string(r.Key)] = id
		if want := java.Partition(r, 7); int(r.Partition) != want || harness.Header(r, "event-type") != "order.placed" {
			t.Fatalf("key %s is on partition %d, want %d; headers %v", r.Key, r.Partition, want, r.Headers)
		}
	}
}

func TestEmitsCarryHeadersKeysAndTombstones(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("in", 1)
	k.Produce("in", harness.Record("k", "x"))
	type output = listener.Output[string]
	start(t, k, listener.For(func(o output) *output { return &o }, listener.Group("g"), listener.Topics("in"),
		listener.Emits[string]("out", listener.Type("usual")),
		listener.OnEvery(func(o *output, ctx context.Context, _ string) error {
			return errors.Join(o.Emit(ctx, "", listener.RecordID(ctx)), o.Emit(ctx, "k", "", listener.Type("special")), o.Tombstone(ctx, "k"))
		})))

	var got []string
	for _, r := range k.ReadAtLeast("out", 3) {
		got = append(got, fmt.Sprintf("%s/%t %s/%t %s", r.Key, r.Key == nil, r.Value, r.Value == nil, r.Headers))
	}
	want := "/true " + k.Name("in") + "/0/0/false [{event-type usual}], k/false /false [{event-type special}], k/false /true [{event-type usual}]"
	if strings.Join(got, ", ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, ", "), want)
	}
}
