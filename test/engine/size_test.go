package engine_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

const deadLetters = probe.In + "-dlt"

// noise is a record that neither decodes nor compresses.
func noise(size int) *kgo.Record {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value)
	return &kgo.Record{Key: []byte("noise"), Value: value}
}

func (s *scene) setMaxBytes(topic, limit string) {
	s.t.Helper()
	name := s.Name(topic)
	if _, err := s.Admin.AlterTopicConfigs(s.t.Context(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: &limit}}, name); err != nil {
		s.t.Fatal(err)
	}
	harness.Eventually(s.t, "the new limit to hold", func() bool {
		configs, _ := s.Admin.DescribeTopicConfigs(s.t.Context(), name)
		for _, topic := range configs {
			for _, c := range topic.Configs {
				if c.Key == "max.message.bytes" {
					return c.MaybeValue() == limit
				}
			}
		}
		return false
	})
}

func TestEmitTooLargeFailsOnlyItsOwnRecord(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 1)
		s.CreateTopic(probe.Out, 1, "max.message.bytes=100000")
		s.env["KAFKA_PROPERTY_COMPRESSION_TYPE"] = "none"
		s.send(s.record("a", probe.Command{}), stray("a", probe.Command{EmitBytes: 200_000}), s.record("a", probe.Command{EmitBytes: 90_000}))
		// Together these are too large for one batch.
		for range 20 {
			s.send(s.record("b", probe.Command{EmitBytes: 30_000}))
		}
		s.start()
		s.waitCaughtUp()

		// A limit lowered behind the listener's back is found out.
		s.setMaxBytes(probe.Out, "10000")
		s.send(stray("a", probe.Command{EmitBytes: 50_000}), s.record("a", probe.Command{}))
		s.waitCaughtUp()
		letters := s.Read(deadLetters)
		if len(letters) != 2 {
			t.Fatalf("%d dead letters, want 2", len(letters))
		}
		for _, letter := range letters {
			if message := harness.Header(letter, "kafka_dlt-exception-message"); !strings.Contains(message, "too large for topic") {
				t.Errorf("the cause is %q", message)
			}
		}
		s.wantGuarantee()
	})
}

func TestRecordAtTheSizeLimitIsDeadLetteredIntact(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*scene) *kgo.Record{
		"to a topic made for it": func(*scene) *kgo.Record { return noise(1_048_400) },
		"to a topic with the same limit": func(s *scene) *kgo.Record {
			s.CreateTopic(deadLetters, 1)
			return noise(1_048_400)
		},
		"when it fitted only compressed": func(*scene) *kgo.Record {
			return harness.Record("big", strings.Repeat("not JSON ", 400_000))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, probe.Stateful, 1)
			big := prepare(s)
			big.Topic = s.Name(probe.In)
			if err := s.NewClient(kgo.ProducerBatchMaxBytes(8<<20)).ProduceSync(t.Context(), big).FirstErr(); err != nil {
				t.Fatal(err)
			}
			s.start()
			s.waitCaughtUp()
			if letters := s.Read(deadLetters); len(letters) != 1 || !bytes.Equal(letters[0].Value, big.Value) {
				t.Errorf("%d dead letters, want one with the record's bytes", len(letters))
			}
		})
	}
}

func TestDeadLetterThatCannotBeWrittenHoldsOnlyItsKey(t *testing.T) {
	eachMode(t, func(t *testing.T, mode probe.Mode) {
		s := newScene(t, mode, 1)
		s.CreateTopic(deadLetters, 1, "max.message.bytes=1000")
		s.send(noise(5000), s.record("noise", probe.Command{}))
		s.send(s.records(20, 4)...)
		s.start().WaitOutput("cannot write a dead letter")
		s.ReadAtLeast(probe.Out, 20)
		if commit, ended := s.Commits(probe.Group, probe.In)[0].At, len(s.journal(probe.Ended)); commit != 0 || ended != 20 {
			t.Fatalf("commit %d after %d records; want 0, and the key's next record waiting", commit, ended)
		}
		s.setMaxBytes(deadLetters, "100000")
		s.waitCaughtUp()
		if n := len(s.Read(deadLetters)); n != 1 {
			t.Errorf("%d dead letters, want 1", n)
		}
		s.wantExactOutput()
	})
}

func TestWorkInFlightIsBoundedInBytes(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.AtLeastOnce, 1)
	s.send(s.record("k", probe.Command{FailUntil: "fixed"}))
	for range 40 {
		s.send(s.record("k", probe.Command{Padding: strings.Repeat("x", 200_000)}))
	}
	r := s.start(env{"MAX_IN_FLIGHT_BYTES": "1000000", "PROBE_PARTITION_ORDER": "1"})
	s.waitMetric(r, 1, "headwater_partitions", "state=paused")
	if n := r.Metric("headwater_in_flight_bytes"); n > 4e6 {
		t.Errorf("%v bytes of an 8 MB backlog are in flight", n)
	}
	s.openGate("fixed")
	s.waitCaughtUp()
	s.wantEachCallOnce()
}
