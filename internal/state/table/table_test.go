package table

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/headwater/headwater/internal/clock"
	"github.com/headwater/headwater/internal/kafka"
	"github.com/headwater/headwater/internal/kafka/cluster"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/testkit/bubble"
	"github.com/headwater/headwater/internal/testkit/memory"
)

func TestATableLoadsTheLastRowsFollowsItsTopicAndEndsIfThatIsRecreated(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		c, declared := memory.New(time.Now), &plan.Table{Topic: "rows"}
		clusters := &cluster.Set{Settings: func(string) (cluster.Settings, error) {
			return cluster.Settings{Client: c, Config: kafka.Config{Log: zap.NewNop()}, CreateTopics: true, Partitions: 1}, nil
		}}
		if err := errors.Join(clusters.DeclareTable(declared), clusters.Prepare(t.Context())); err != nil {
			t.Fatal(err)
		}
		put := func(key string, value []byte) {
			if err := c.Append(record.Record{TopicPartition: record.TopicPartition{Topic: "rows"}, Key: []byte(key), Value: value}); err != nil {
				t.Fatal(err)
			}
		}
		want := func(rows string) {
			t.Helper()
			synctest.Wait()
			a, errA := declared.Get(context.Background(), []byte("a"))
			b, errB := declared.Get(context.Background(), []byte("b"))
			if got := fmt.Sprintf("%s,%s", a, b); got != rows || errA != nil || errB != nil {
				t.Fatalf("got %s, %v, %v; want %s", got, errA, errB, rows)
			}
		}
		put("a", []byte("1"))
		put("b", []byte("2"))
		put("a", []byte("3"))
		table, ended := New(declared, clusters, Settings{Log: zap.NewNop(), Clock: clock.Real{}}), make(chan error, 1)
		go func() { ended <- table.Run(t.Context()) }()
		want("3,2")
		put("b", nil)
		want("3,")
		c.Delete("rows")
		_ = c.Create(t.Context(), "rows", 1, 1, nil)
		if err := <-ended; err == nil || !strings.Contains(err.Error(), "recreated") {
			t.Errorf("it ended with %v", err)
		}
	})
}
