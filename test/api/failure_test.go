package api_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
)

func TestEachFailureIsDeadLetteredIntactWithItsCause(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("in", 3)
	typed := func(kind, value string) *kgo.Record { return harness.Record("k", value, "event-type", kind) }
	cases := []struct {
		record        *kgo.Record
		kind, message string
	}{
		{harness.Record("k", "{}"), "Unroutable", "no event-type header"},
		{typed("what", "{}"), "Unroutable", `no handler for event-type "what"`},
		{typed("order", "{\xff"), "Undecodable", "invalid character"},
		{typed("order", " "), "Undecodable", "empty"},
		{typed("order", "null"), "Undecodable", "JSON null"},
		{typed("order", strings.Repeat("[", 20_000)), "Undecodable", "exceeded max depth"},
		{&kgo.Record{Key: []byte("k"), Headers: typed("order", "").Headers}, "Undecodable", "tombstone"},
		{typed("order", `{"id":-1}`), "Undecodable", "id must be positive"},
		{typed("envelope", `{"id":1}`), "Undecodable", "required header reason is missing"},
		{typed("do", "fail"), "HandlerError", "it failed"},
		{typed("do", "reject"), "Permanent", "wrapped: no use"},
		{typed("do", "panic"), "Panic", "panicked: boom"},
		{typed("do", "hang"), "Timeout", "timeout of 500ms"},
	}
	for _, c := range cases {
		k.ProduceTo("in", 2, c.record)
	}
	k.ProduceTo("in", 2, typed("order", `{"id":5}`))

	var n notebook
	start(t, k, listener.For(n.self, listener.Group("api_test"), listener.Topics("in"), quickly, listener.Timeout(500*time.Millisecond),
		listener.On("order", note[order]),
		listener.On("envelope", note[envelope]),
		listener.On("do", func(n *notebook, ctx context.Context, value []byte) error {
			what := string(value)
			n.add(what)
			clear(value) // Neither the retry nor the dead letter may see this.
			switch what {
			case "reject":
				return fmt.Errorf("wrapped: %w", listener.Permanent(errors.New("no use")))
			case "panic":
				panic("boom")
			case "hang":
				<-ctx.Done()
				return nil
			}
			return errors.New("it failed")
		}),
	))
	k.WaitCaughtUp("api_test", "in")

	want := []any{"fail", "fail", "fail", "reject", "panic", "panic", "panic", "hang", "hang", "hang", order{5}}
	if diff := cmp.Diff(want, n.all()); diff != "" {
		t.Error(diff)
	}
	letters := k.Read("in-dlt")
	if len(letters) != len(cases) {
		t.Fatalf("%d dead letters, want %d", len(letters), len(cases))
	}
	for i, c := range cases {
		letter, sent := letters[i], c.record
		if letter.Partition != 2 || !bytes.Equal(letter.Key, sent.Key) || !cmp.Equal(letter.Value, sent.Value) ||
			len(sent.Headers) > 0 && !cmp.Equal(letter.Headers[:len(sent.Headers)], sent.Headers) {
			t.Errorf("letter %d is not the record that was sent", i)
		}
		for name, want := range map[string]string{
			"original-topic":          k.Name("in"),
			"original-consumer-group": k.Name("api_test"),
			"original-partition":      "\x00\x00\x00\x02",
			"original-offset":         string(binary.BigEndian.AppendUint64(nil, uint64(i))),
			"original-timestamp":      string(binary.BigEndian.AppendUint64(nil, uint64(sent.Timestamp.UnixMilli()))),
			"original-timestamp-type": "CreateTime",
			"exception-fqcn":          "headwater." + c.kind,
		} {
			if got := harness.Header(letter, "kafka_dlt-"+name); got != want {
				t.Errorf("letter %d: %s is %q, want %q", i, name, got, want)
			}
		}
		if got := harness.Header(letter, "kafka_dlt-exception-message"); !strings.Contains(got, c.message) {
			t.Errorf("letter %d: the message is %q, want %q in it", i, got, c.message)
		}
	}
	if stack := harness.Header(letters[11], "kafka_dlt-exception-stacktrace"); !strings.Contains(stack, "failure_test.go") {
		t.Errorf("the panic's stack is %q", stack)
	}
}

func TestRecordThatFailsAgainGetsAFurtherOriginAndOnlyTheNewCause(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("in", 3)
	k.CreateTopic("in-dlt", 1)
	k.ProduceTo("in", 2, harness.Record("k", "x",
		"kafka_dlt-original-topic", "earlier", "kafka_dlt-exception-message", "old", "kafka_dlt-key-exception-fqcn", "old"))
	start(t, k, listener.For(new(notebook).self, listener.Group("api_test"), listener.Topics("in"), listener.On("order", note[order])))

	values := map[string][]string{}
	for _, h := range k.ReadAtLeast("in-dlt", 1)[0].Headers {
		values[h.Key] = append(values[h.Key], string(h.Value))
	}
	if !cmp.Equal(values["kafka_dlt-original-topic"], []string{"earlier", k.Name("in")}) ||
		!cmp.Equal(values["kafka_dlt-exception-message"], []string{"the record has no event-type header"}) ||
		values["kafka_dlt-key-exception-fqcn"] != nil {
		t.Errorf("headers: %q", values)
	}
}

type shelf struct {
	items  state.Map[int, string]
	label  state.Value[string]
	report listener.Output[string]
}

func newShelf(items state.Map[int, string], label state.Value[string], report listener.Output[string]) *shelf {
	return &shelf{items, label, report}
}

func shelves(options ...listener.Option) []listener.Option {
	return append(options, listener.Group("api_test"), listener.Topics("in"), listener.Emits[string]("out"), quickly,
		state.KeepMap[int, string]("items"), state.Keep[string]("label"),
		listener.On("fill", func(s *shelf, ctx context.Context, label string) error {
			return errors.Join(s.items.Put(ctx, 1, "one"), s.items.Put(ctx, -2, "two"), s.items.Put(ctx, 3, "three"),
				s.items.Delete(ctx, 3), s.label.Set(ctx, label))
		}),
		listener.On("clear", func(s *shelf, ctx context.Context, _ string) error { return s.clear(ctx) }),
		listener.On("report", func(s *shelf, ctx context.Context, _ string) error {
			items := map[int]string{}
			for k, v := range s.items.All(ctx) {
				items[k] = v
			}
			label, _ := s.label.Get(ctx)
			return s.report.Emit(ctx, "", fmt.Sprint(label, " ", s.items.Len(ctx), " ", items))
		}),
	)
}

func (s *shelf) clear(ctx context.Context) (err error) {
	for k := range s.items.All(ctx) {
		err = errors.Join(err, s.items.Delete(ctx, k))
	}
	return errors.Join(err, s.label.Delete(ctx))
}

func command(key, kind, value string) *kgo.Record {
	return harness.Record(key, value, "event-type", kind)
}

func wantValues(t *testing.T, records []*kgo.Record, want ...string) {
	t.Helper()
	var got []string
	for _, r := range records {
		got = append(got, string(r.Value))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestStateIsPerKeyUndoneOnFailureAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("in", 1)
	module := listener.For(newShelf, shelves(listener.PartitionOrder(),
		listener.On("wreck", func(s *shelf, ctx context.Context, _ string) error {
			_ = errors.Join(s.clear(ctx), s.items.Put(ctx, 9, "nine"), s.report.Emit(ctx, "", "must not appear"))
			for range s.items.All(ctx) {
				panic("halfway")
			}
			return nil
		}))...)
	keyless := command("", "fill", "nobody")
	keyless.Key = nil
	reports := func() []*kgo.Record {
		return []*kgo.Record{command("a/\xff", "report", "-"), command("b", "report", "-")}
	}
	k.Produce("in", command("a/\xff", "fill", "A"), command("b", "fill", "B"), command("a/\xff", "wreck", "-"), command("b", "clear", "-"), keyless)
	k.Produce("in", reports()...)
	stop := start(t, k, module)
	k.WaitCaughtUp("api_test", "in")
	stop()

	k.Produce("in", reports()...)
	start(t, k, module)
	k.WaitCaughtUp("api_test", "in")
	wantValues(t, k.Read("out"), "A 2 map[-2:two 1:one]", " 0 map[]", "A 2 map[-2:two 1:one]", " 0 map[]")
	wantValues(t, k.Read("in-dlt"), "-", "nobody")
}

func TestHandlerPastItsTimeoutHoldsItsKeyAndItsLateWritesAreRefused(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("in", 1)
	k.Produce("in", command("a", "dawdle", "-"), command("a", "report", "-"))
	overdue, release, late := make(chan struct{}, 3), make(chan struct{}), make(chan error, 3)
	start(t, k, listener.For(newShelf, shelves(listener.Timeout(500*time.Millisecond),
		listener.On("dawdle", func(s *shelf, ctx context.Context, _ string) error {
			_ = s.label.Set(ctx, "early")
			<-ctx.Done()
			overdue <- struct{}{}
			<-release
			late <- s.label.Set(ctx, "late")
			return nil
		}))...))

	<-overdue
	k.Produce("in", command("b", "fill", "B"), command("b", "report", "-"))
	k.ReadAtLeast("out", 1)
	close(release)
	if err := <-late; !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the late write returned %v", err)
	}
	k.WaitCaughtUp("api_test", "in")
	wantValues(t, k.Read("out"), "B 2 map[-2:two 1:one]", " 0 map[]")
}
