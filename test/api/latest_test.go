package api_test

import (
	"fmt"
	"testing"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
)

// fromLatest starts a replica that notices new topics and partitions soon.
func fromLatest(t *testing.T, k *harness.Kafka, n *notebook, options ...listener.Option) (stop func()) {
	return run(t, app.Env(withFreshMetadata(k)), listener.For(n.self, append(options, listener.Group("g"), listener.FromLatest(), listener.OnEvery(note[string]))...))
}

func TestFromLatestSkipsNothingInWhatIsAddedLater(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ pattern, stopped bool }{
		"a partition": {}, "a partition while stopped": {stopped: true},
		"a matching topic": {pattern: true}, "a matching topic while stopped": {pattern: true, stopped: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k, n, topics, topic := harness.NewKafka(t), &notebook{}, listener.Topics("in"), "in"
			if tc.pattern {
				topics, topic = listener.TopicPattern("in[0-9]?"), "in2"
			}
			k.CreateTopic("in", 1)
			k.Produce("in", harness.Record("k", "old"))
			stop := fromLatest(t, k, n, topics)
			if k.WaitCaughtUp("g", "in"); tc.stopped {
				stop()
			}
			if tc.pattern {
				k.CreateTopic(topic, 2)
			} else if grown, err := k.Admin.CreatePartitions(t.Context(), 1, k.Name(topic)); err != nil || grown.Error() != nil {
				t.Fatal(err, grown.Error())
			}
			harness.Eventually(t, "the new partition", func() bool { return len(k.Spans(topic)) == 2 })
			k.Client.PurgeTopicsFromClient(k.Name(topic))
			if k.ProduceTo(topic, 1, harness.Record("k", "first")); tc.stopped {
				fromLatest(t, k, n, topics)
			}
			k.WaitCaughtUp("g", topic)
			if got := n.all(); len(got) != 1 || got[0] != "first" {
				t.Errorf("handled %v, want the new partition's first record", got)
			}
		})
	}
}

func TestFromLatestSkipsWhatWasThereForAReplicaThatBeginsSecond(t *testing.T) {
	t.Parallel()
	k, n := harness.NewKafka(t), &notebook{}
	k.CreateTopic("in", 2)
	for p := range int32(2) {
		k.ProduceTo("in", p, harness.Record("k", "old"))
		fromLatest(t, k, n, listener.Topics("in"), listener.Partitions(fmt.Sprint(p)))
		harness.Eventually(t, "the partition's first commit", func() bool { return k.Commits("g", "in")[p].At == 1 })
	}
	if got := n.all(); len(got) > 0 {
		t.Errorf("handled %v", got)
	}
}
