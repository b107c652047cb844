//go:build cgo

package confluent

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/harness"
)

func TestAReaderEndsIfTheClientDoesNotFollowARecreatedTopic(t *testing.T) {
	k := harness.NewKafka(t)
	cluster, tp := k.Fake(), record.TopicPartition{Topic: k.Name("a")}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	k.CreateTopic("a", 1)
	check(cluster.MoveTopicPartition(tp.Topic, 0, 0))
	k.Produce("a", harness.Record("k", "old"))
	r, err := newReader(kafka.Config{Brokers: []string{k.Brokers}, Log: zap.NewNop()}, "g", tp.Topic)
	check(err)
	defer func() { check(r.Close()) }()
	r.Resume(tp, kafka.Position{TopicID: "old"})
	harness.Eventually(t, "the old record", func() bool { batches, _ := r.Poll(t.Context(), 1); return len(batches) > 0 })

	check(cluster.DeleteTopic(tp.Topic))
	k.Client.PurgeTopicsFromClient(tp.Topic)
	k.CreateTopic("a", 1)
	k.Produce("a", harness.Record("k", "new"))
	r.Resume(tp, kafka.Position{TopicID: "new"})
	r.started[tp].due = r.started[tp].due.Add(time.Second - recreatedPatience)
	harness.Eventually(t, "the reader to end", func() bool { _, err = r.Poll(t.Context(), 1); return err != nil })
	if !strings.Contains(err.Error(), "was recreated") {
		t.Error(err)
	}
}
