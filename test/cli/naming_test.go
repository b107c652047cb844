package cli_test

import (
	"testing"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestTheCommandLineFollowsAServicesNamesForItsTopics(t *testing.T) {
	for template, letters := range map[string]string{"{topic}.DLQ": "in.DLQ", "all.DLQ": "all.DLQ"} {
		t.Run(template, func(t *testing.T) {
			s := newScene(t)
			s.shell = s.with("KAFKA_DEAD_LETTER_TOPIC", template, "KAFKA_CHANGELOG_TOPIC", "state.{group}", "PROBE_DIR", t.TempDir())
			s.CreateTopic(probe.In, 2)
			s.CreateTopic("other", 1)
			s.Produce(probe.In, harness.Record("good", `{}`), harness.Record("bad", `{"reject":true}`))
			replica := s.StartReplica(harness.Build(t, "./test/probe/main"), s.env, string(probe.Stateful))
			s.ReadAtLeast(letters, 1)
			s.ReadAtLeast("state."+probe.Group, 1)
			replica.Stop()

			contains(t, s.ok("state", "get", probe.Group, "good"), "good count 1")
			s.refuses(1, "count twice", "seek", probe.Group, "--to", "earliest")
			s.with("KAFKA_CHANGELOG_TOPIC", "").refuses(1, "KAFKA_CHANGELOG_TOPIC", "seek", probe.Group, "--to", "earliest")
			contains(t, s.ok("dlt", "show", probe.In), "bad")
			contains(t, s.with("KAFKA_DEAD_LETTER_TOPIC", "").ok("dlt", "show", probe.In, "--from", letters), "bad")
			s.ok("dlt", "replay", "other", "--from", letters, "--all")
			equal(t, "records after replaying another topic's letters", len(s.Read(probe.In))+len(s.Read("other")), 2)
			s.ok("dlt", "replay", letters, "--all")
			equal(t, "records after the replay", len(s.ReadAtLeast(probe.In, 3)), 3)
			s.with("KAFKA_DEAD_LETTER_TOPIC", "{topik}.DLQ").refuses(1, "KAFKA_DEAD_LETTER_TOPIC", "dlt", "list", probe.In)
		})
	}
}
