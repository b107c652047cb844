package kongo

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/handlers/kongo"
	"github.com/headwater/headwater/handlers/kongo/reference"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/listener/listenertest"
)

func TestTheReferencePassKeepsTheContract(t *testing.T) {
	for name, steps := range scenarios {
		t.Run(name, func(t *testing.T) {
			want := compile(name, steps)
			pass := referencePass(want.events)
			requireExact(t, want.violations, pass.Violations)
			if pass.DeadLetters != len(want.deadLetters) {
				t.Errorf("refused %d events, want %d", pass.DeadLetters, len(want.deadLetters))
			}
		})
	}
}

func TestTheHandlersKeepTheContract(t *testing.T) {
	for name, steps := range scenarios {
		t.Run(name, func(t *testing.T) {
			a, want := listenertest.New(t, kongo.Module), compile(name, steps)
			for _, event := range want.events {
				r := listener.Record{Topic: eventsTopic, Key: event.Key, Value: event.Value}
				for _, h := range event.Headers {
					r.Headers = append(r.Headers, listener.Header{Name: h.Key, Value: h.Value})
				}
				a.SendRecord(r)
			}
			var got []reference.Violation
			for _, r := range a.Records(violationsTopic) {
				v, err := reference.ParseViolation(string(r.Header(typeHeader)), r.Key, r.Value)
				if err != nil {
					t.Fatal(err)
				}
				got = append(got, v)
			}
			requireExact(t, want.violations, got)
			if letters := a.DeadLetters(eventsTopic); len(letters) != len(want.deadLetters) {
				t.Errorf("refused %d events, want %d", len(letters), len(want.deadLetters))
			}
		})
	}
}

func TestEventsFromKcatGiveTheContractsViolationsAndDeadLetters(t *testing.T) {
	t.Parallel()
	requireKcat(t)
	k := harness.NewKafka(t)
	replica := k.StartReplica(program(t), nil, "check").WaitReady()
	if n := len(k.Spans(eventsTopic)); n != 12 {
		t.Errorf("the replica created %s with %d partitions, want 12", eventsTopic, n)
	}

	scripts := map[string]script{}
	var streams [][]*kgo.Record
	for _, name := range slices.Sorted(maps.Keys(scenarios)) {
		scripts[name] = compile(name, scenarios[name])
		streams = append(streams, scripts[name].events)
	}
	produceWithKcat(t, k, streams)
	k.WaitCaughtUp(group, eventsTopic)
	replica.Stop()

	violations := map[string][]reference.Violation{}
	for _, v := range reported(t, k) {
		violations[v.Key] = append(violations[v.Key], v)
	}
	deadLetters := map[string][]*kgo.Record{}
	for _, r := range k.Read(deadLetterTopic) {
		deadLetters[string(r.Key)] = append(deadLetters[string(r.Key)], r)
	}
	for name, want := range scripts {
		t.Run(name, func(t *testing.T) {
			requireExact(t, want.violations, violations[name])
			requireIntact(t, want.deadLetters, deadLetters[name])
		})
		delete(violations, name)
		delete(deadLetters, name)
	}
	if len(violations)+len(deadLetters) > 0 {
		t.Errorf("under keys that no event had: violations %v, dead letters %v", violations, deadLetters)
	}
}

func requireIntact(t *testing.T, sent, deadLetters []*kgo.Record) {
	t.Helper()
	describe := func(r *kgo.Record) string {
		return fmt.Sprintf("type=%q null=%t value=%q", harness.Header(r, typeHeader), r.Value == nil, r.Value)
	}
	for i, letter := range deadLetters[:min(len(sent), len(deadLetters))] {
		if got, want := describe(letter), describe(sent[i]); got != want {
			t.Fatalf("dead letter %d is\n%s, want\n%s", i, got, want)
		}
		if harness.Header(letter, "sent-by") != "kcat" || harness.Header(letter, "kafka_dlt-exception-message") == "" {
			t.Errorf("dead letter %d lacks its own header or its cause: %q", i, letter.Headers)
		}
	}
	if len(deadLetters) != len(sent) {
		t.Errorf("%d dead letters, want %d", len(deadLetters), len(sent))
	}
}

func requireKcat(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("kcat"); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("CI needs kcat: %v", err)
		}
		t.Skip("kcat is not installed")
	}
}

// produceWithKcat keeps each stream's order. Headers and null values are
// options of a kcat run, so each run takes the heads of the streams that agree on them.
func produceWithKcat(t *testing.T, k *harness.Kafka, streams [][]*kgo.Record) {
	t.Helper()
	for len(streams) > 0 {
		options := kcatOptions(streams[0][0])
		var lines bytes.Buffer
		for i, stream := range streams {
			for ; len(stream) > 0 && slices.Equal(kcatOptions(stream[0]), options); stream = stream[1:] {
				fmt.Fprintf(&lines, "%s|%s\n", stream[0].Key, stream[0].Value)
			}
			streams[i] = stream
		}
		streams = slices.DeleteFunc(streams, func(stream []*kgo.Record) bool { return len(stream) == 0 })

		kcat := exec.CommandContext(t.Context(), "kcat", append(options,
			"-P", "-b", k.Brokers, "-t", k.Name(eventsTopic), "-K|", "-H", "sent-by=kcat",
			"-X", "max.in.flight=1", "-X", fmt.Sprint("message.timeout.ms=", harness.Patience.Milliseconds()))...)
		kcat.Stdin = &lines
		if out, err := kcat.CombinedOutput(); err != nil {
			t.Fatalf("kcat: %v\n%s", err, out)
		}
	}
}

func kcatOptions(r *kgo.Record) (options []string) {
	for _, header := range r.Headers {
		options = append(options, "-H", header.Key+"="+string(header.Value))
	}
	if r.Value == nil {
		options = append(options, "-Z")
	}
	return options
}
