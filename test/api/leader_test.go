package api_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/deposed"
	"github.com/headwater/headwater/internal/testkit/harness"
)

func withFreshMetadata(k *harness.Kafka) map[string]string {
	env := map[string]string{"HTTP_ADDR": "off", "LOG_LEVEL": "error", "KAFKA_PROPERTY_TOPIC_METADATA_REFRESH_INTERVAL_MS": "300"}
	maps.Copy(env, k.Env())
	return env
}

func TestATableOutlastsADeposedLeader(t *testing.T) {
	t.Parallel()
	k, wrong := harness.NewKafka(t), new(notebook)
	cluster := k.Fake()
	k.CreateTopic("in", 1)
	k.CreateTopic("rows", 1, "cleanup.policy=compact")
	write := func(row string) {
		k.Produce("rows", harness.Record("k", row))
		k.Produce("in", harness.Record("k", row))
		requireRight(t, k, wrong)
	}
	run(t, app.Env(withFreshMetadata(k)), checking(wrong))
	write("first")
	former, err := deposed.Replace(t.Context(), cluster, k.Client)
	if err != nil {
		t.Fatal(err)
	}
	write("second")
	former.Answer(true)
	harness.Eventually(t, "the former leader's answers", func() bool { return former.Answers() >= 20 })
	former.Answer(false)
	write("third")
}

func TestATableWhoseTopicWasRecreatedStopsTheServiceHoweverLongTheNewOneIs(t *testing.T) {
	t.Parallel()
	k, wrong := harness.NewKafka(t), new(notebook)
	k.CreateTopic("in", 1)
	k.CreateTopic("rows", 1, "cleanup.policy=compact")
	ended := make(chan error, 1)
	go func() { ended <- app.RunContext(t.Context(), app.Env(withFreshMetadata(k)), checking(wrong)) }()
	k.Produce("in", harness.Record("k", ""))
	requireRight(t, k, wrong)
	if _, err := k.Admin.DeleteTopic(t.Context(), k.Name("rows")); err != nil {
		t.Fatal(err)
	}
	k.CreateTopic("rows", 1, "cleanup.policy=compact")
	harness.Eventually(t, "the service to end", func() bool { return len(ended) > 0 })
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "was recreated") {
		t.Errorf("it ended with %v", err)
	}
}
