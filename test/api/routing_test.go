package api_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

type order struct {
	ID int `json:"id"`
}

func (o order) Validate() error {
	if o.ID <= 0 {
		return errors.New("id must be positive")
	}
	return nil
}

type envelope struct {
	Order     *order            `kafka:"payload"`
	Key       []byte            `kafka:"key"`
	Reason    string            `kafka:"header=reason,required"`
	Try       *int              `kafka:"header=try"`
	Headers   map[string]string `kafka:"headers"`
	Topic     string            `kafka:"topic"`
	Partition int32             `kafka:"partition"`
	Offset    int64             `kafka:"offset"`
	Timestamp time.Time         `kafka:"timestamp"`
}

func TestRecordsReachTheirTypedHandlersWithEveryPartBound(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("orders", 2)
	at := time.Now().Truncate(time.Millisecond)
	records := []*kgo.Record{
		harness.Record("k", `{"id":1,"extra":true}`, "kind", "cancelled", "kind", "placed"),
		harness.Record("", `{"id":2}`, "kind", "cancelled", "reason", "\xff\xfe", "try", "3"),
		harness.Record("", "", "kind", "cancelled", "reason", "gone", "try", ""),
		harness.Record("k", "", "kind", "refunded"),
	}
	records[1].Key = []byte{}
	records[2].Key, records[2].Value, records[2].Headers[2].Value = nil, nil, nil
	records[3].Value = []byte{}
	for _, r := range records {
		r.Timestamp = at
	}
	k.ProduceTo("orders", 1, records...)

	var n notebook
	start(t, k, listener.For(n.self,
		listener.Group("api_test"),
		listener.Topics("orders"),
		listener.TypeHeader("kind"),
		listener.PartitionOrder(),
		listener.On("placed", note[order]),
		listener.On("cancelled", note[envelope]),
		listener.Fallback(note[listener.Record]),
	))
	k.WaitCaughtUp("api_test", "orders")

	topic := k.Name("orders")
	want := []any{
		order{1},
		envelope{&order{2}, []byte{}, "\xff\xfe", new(3), map[string]string{"kind": "cancelled", "reason": "\xff\xfe", "try": "3"}, topic, 1, 1, at},
		envelope{nil, nil, "gone", nil, map[string]string{"kind": "cancelled", "reason": "gone"}, topic, 1, 2, at},
		listener.Record{Topic: topic, Partition: 1, Offset: 3, Timestamp: at, Key: []byte("k"), Value: []byte{},
			Headers: []listener.Header{{Name: "kind", Value: []byte("refunded")}}},
	}
	if diff := cmp.Diff(want, n.all()); diff != "" {
		t.Error(diff)
	}
}

func TestSeveralListenersAndTopicsShareOneApp(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("a", 1)
	k.CreateTopic("b", 1)
	k.Produce("a", harness.Record("k", "plain"), &kgo.Record{Key: []byte("deleted")})
	k.Produce("b", harness.Record("k", `{"id":7}`, "event-type", "placed"), harness.Record("k", "other", "event-type", "other"))

	type deletion struct {
		Key string `kafka:"key"`
	}
	var everything, picky notebook
	start(t, k,
		listener.For(everything.self, listener.Group("everything"), listener.Topics("a", "b"),
			listener.OnEvery(note[string]), listener.OnTombstone(note[deletion])),
		listener.For(picky.self, listener.Group("picky"), listener.Topics("b"),
			listener.On("placed", note[order]), listener.IgnoreOthers()),
	)
	k.WaitCaughtUp("everything", "a", "b")
	k.WaitCaughtUp("picky", "b")

	anyOrder := cmpopts.SortSlices(func(a, b any) bool { return cmp.Diff(a, nil) < cmp.Diff(b, nil) })
	if diff := cmp.Diff([]any{"plain", deletion{"deleted"}, `{"id":7}`, "other"}, everything.all(), anyOrder); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]any{order{7}}, picky.all()); diff != "" {
		t.Error(diff)
	}
	if n := len(k.Read("a-dlt")) + len(k.Read("b-dlt")); n != 0 {
		t.Errorf("%d dead letters", n)
	}
}

func TestKeysOfOnePartitionRunInParallel(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keys    []string
		options []listener.Option
	}{
		"different keys":     {keys: []string{"a", "b", "c", "d"}},
		"one key, unordered": {[]string{"a", "a", "a", "a"}, []listener.Option{listener.Unordered()}},
	} {
		t.Run(name, func(t *testing.T) {
			k := harness.NewKafka(t)
			k.CreateTopic("in", 1)
			for _, key := range c.keys {
				k.Produce("in", harness.Record(key, "x"))
			}
			// No handler returns before all have begun.
			var begun sync.WaitGroup
			begun.Add(len(c.keys))
			start(t, k, listener.For(new(notebook).self, append(c.options, listener.Group("api_test"), listener.Topics("in"),
				listener.OnEvery(func(*notebook, context.Context, string) error {
					begun.Done()
					begun.Wait()
					return nil
				}))...))
			k.WaitCaughtUp("api_test", "in")
		})
	}
}
