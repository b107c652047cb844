package letters

import (
	"errors"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/process/deadletter"
	"github.com/headwater/headwater/internal/process/failure"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/memory"
)

func TestEachLetterIsReplayedOrDismissedAtMostOnce(t *testing.T) {
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	c, ctx := memory.New(time.Now), t.Context()
	clusters := &cluster.Set{Settings: func(string) (cluster.Settings, error) {
		return cluster.Settings{Client: c, Config: kafka.Config{Log: zap.NewNop()}, CreateTopics: true, Partitions: 1}, nil
	}}
	must(errors.Join(clusters.DeclareListener(&plan.Listener{Group: "g", Topics: []string{"in"}}), clusters.Prepare(ctx)))
	for offset, key := range []string{"a", "b", "c"} {
		failed := &record.Record{TopicPartition: record.TopicPartition{Topic: "in"}, Offset: int64(offset), Key: []byte(key), Timestamp: time.Now()}
		letter := deadletter.Forms(failed, clusters.Topic("in-dlt"), "g", failure.New(failure.Permanent, errors.New("bad")))[0]
		must(clusters.Send(ctx, "in-dlt", []*record.Out{letter}))
	}
	for i, step := range []struct {
		Request
		done, replayed int
		refused        bool
	}{
		{Request: Request{DryRun: true}, done: 3},
		{Request: Request{Count: 2}, refused: true},
		{Request: Request{Limit: 1}, done: 1, replayed: 1},
		{Request: Request{Dismiss: true, Selection: Selection{Keys: []string{"a", "b"}}}, done: 1, replayed: 1},
		{Request: Request{}, done: 1, replayed: 2},
		{Request: Request{}, replayed: 2},
		{Request: Request{Dismissed: true}, done: 1, replayed: 3},
	} {
		topic, err := Open(ctx, Service{Cluster: clusters.Of("in"), Group: "g"}, plan.Naming{}, "in")
		must(err)
		outcome, err := topic.Settle(ctx, step.Request)
		if (err != nil) != step.refused || err == nil && outcome.Done != step.done || len(c.Records("in")) != step.replayed {
			t.Fatalf("step %d: %+v, %v, with %d replays in all", i, outcome, err, len(c.Records("in")))
		}
	}
}
