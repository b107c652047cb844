package api_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/fx"

	"github.com/headwater/headwater/app"
	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/listener"
	"github.com/headwater/headwater/state"
	"github.com/headwater/headwater/state/disk"
)

// checker notes each record whose value is not the row of its key.
type checker struct {
	*notebook
	rows state.Table[string, string]
}

func (c *checker) check(ctx context.Context, r listener.Record) error {
	row, _, err := c.rows.Get(ctx, string(r.Key))
	if err == nil && row != string(r.Value) {
		c.add(fmt.Sprintf("%s is %q, want %q", r.Key, row, r.Value))
	}
	return err
}

func checking(wrong *notebook, options ...listener.Option) fx.Option {
	return fx.Options(state.ReadTable[string, string]("rows", options...),
		listener.For(func(rows state.Table[string, string]) *checker { return &checker{wrong, rows} },
			listener.Group("g"), listener.Topics("in"), listener.OnEvery((*checker).check)))
}

func requireRight(t *testing.T, k *harness.Kafka, wrong *notebook) {
	t.Helper()
	if k.WaitCaughtUp("g", "in"); len(wrong.all()) > 0 {
		t.Fatalf("%d look-ups were wrong: %v", len(wrong.all()), wrong.all()[0])
	}
}

func TestAHandlerSeesEveryRowThatWasCommittedBeforeItsRecord(t *testing.T) {
	t.Parallel()
	k, wrong := harness.NewKafka(t), new(notebook)
	k.CreateTopic("in", 1)
	k.CreateTopic("rows", 3, "cleanup.policy=compact")
	start(t, k, checking(wrong))
	k.WaitCaughtUp("g", "in")
	for i := range 300 {
		k.Produce("rows", harness.Record(fmt.Sprint(i), "new"))
		k.Produce("in", harness.Record(fmt.Sprint(i), "new"))
	}
	requireRight(t, k, wrong)

	// A committed row is not delivered while a transaction before it is open.
	open := k.Begin().ProduceTo("rows", 0, harness.Record("other", "x"))
	k.ProduceTo("rows", 0, harness.Record("hidden", "new"))
	k.Produce("in", harness.Record("hidden", "new"))
	open.Commit()
	requireRight(t, k, wrong)
}

func TestATableHasEachKeysLatestRowAfterItsTopicHasGrown(t *testing.T) {
	for name, options := range map[string][]listener.Option{"in memory": nil, "on disk": {disk.State()}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k, wrong, dir := harness.NewKafka(t), new(notebook), app.Env(map[string]string{"STATE_DIR": t.TempDir()})
			k.CreateTopic("in", 1)
			k.CreateTopic("rows", 2, "cleanup.policy=compact")
			// Every third key is deleted in the end, and every third keeps its first row.
			var questions []*kgo.Record
			write := func(partitions int32, at time.Time, value func(i int) []byte) {
				byPartition := make([][]*kgo.Record, partitions)
				for i := range 200 {
					if r := (&kgo.Record{Key: fmt.Append(nil, i), Value: value(i), Timestamp: at}); string(r.Value) != "kept" {
						p := java.Of(r.Key, partitions)
						byPartition[p] = append(byPartition[p], r)
					}
				}
				for p, records := range byPartition {
					k.ProduceTo("rows", int32(p), records...)
				}
			}
			for i := range 200 {
				questions = append(questions, harness.Record(fmt.Sprint(i), []string{"new", "", "old"}[i%3]))
			}
			write(2, time.Now().Add(-time.Minute), func(int) []byte { return []byte("old") })
			stop := start(t, k, dir, checking(wrong, options...))
			k.WaitCaughtUp("g", "in")
			if _, err := k.Admin.CreatePartitions(t.Context(), 3, k.Name("rows")); err != nil {
				t.Fatal(err)
			}
			harness.Eventually(t, "the new partitions", func() bool { return len(k.Spans("rows")) == 5 })
			k.Client.PurgeTopicsFromClient(k.Name("rows"))
			write(5, time.Now(), func(i int) []byte { return [][]byte{[]byte("new"), nil, []byte("kept")}[i%3] })
			for _, restart := range []fx.Option{dir, app.Env(map[string]string{"STATE_DIR": t.TempDir()}), nil} {
				k.Produce("in", slices.Clone(questions)...)
				requireRight(t, k, wrong)
				if stop(); restart != nil {
					stop = start(t, k, restart, checking(wrong, options...))
				}
			}
		})
	}
}

func TestATableWhoseRowsExpireMustSaySo(t *testing.T) {
	t.Parallel()
	k := harness.NewKafka(t)
	k.CreateTopic("in", 1)
	k.CreateTopic("rows", 1, "cleanup.policy=compact,delete", "retention.ms=3600000")
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if err := app.RunContext(ctx, checking(new(notebook)), settings(k)); err == nil || !strings.Contains(err.Error(), "state.RowsExpire") {
		t.Fatalf("it ended with: %v", err)
	}
	start(t, k, checking(new(notebook), state.RowsExpire()))
	k.WaitCaughtUp("g", "in")
}
