package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headwater/headwater/internal/testkit/harness"
	"github.com/headwater/headwater/test/probe"
)

func TestParkedKeyOutlastsACrashAndThenCatchesUpExactlyOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, probe.Stateful, 1)
	s.send(slices.Concat(s.stuck("stuck", "gate", 1200), s.records(100, 10))...)
	first := s.start()
	s.ReadAtLeast(probe.Out, 100)
	if commit := s.Commits(probe.Group, probe.In)[0]; commit.At != 0 || first.Metric("headwater_parked_keys") != 1 {
		t.Fatalf("the commit is %+v", commit)
	}
	if _, page := first.Get("/metrics"); !strings.Contains(page, "\nheadwater_parked_retention_margin{") {
		t.Error("the metrics do not say how near retention is")
	}
	first.Kill()

	s.start()
	s.send(slices.Concat(s.stuck("stuck", "gate", 10), s.records(100, 10))...)
	s.ReadAtLeast(probe.Out, 200)
	s.openGate("gate")
	s.waitCaughtUp()
	s.wantExactOutput()
}

// BenchmarkOtherKeysBesideAStuckOne compares the rate of the other keys' records, and the peak memory,
// with one key stuck and with the same records all passing.
func BenchmarkOtherKeysBesideAStuckOne(b *testing.B) {
	for name, every := range map[string]int{"one in 20": 20, "a million": 2} {
		b.Run(name, func(b *testing.B) {
			const records = 2_000_000
			k := harness.NewKafka(b)
			k.CreateTopic(probe.In, 1)
			k.Produce(probe.In, stray("stuck", probe.Command{FailUntil: "gate"}))
			batch := make([]*kgo.Record, 10_000)
			for range records / len(batch) {
				for i := range batch {
					batch[i] = stray(map[bool]string{true: "stuck", false: fmt.Sprint("key", i)}[i%every == 0], probe.Command{Seq: i, Quiet: true})
				}
				k.Produce(probe.In, batch...)
			}
			run := func(open bool, want int) (seconds, megabytes float64) {
				s := &scene{t: b, dir: b.TempDir()}
				if k.SetCommit(probe.Group, probe.In, 0, 0, ""); open {
					s.openGate("gate")
				}
				r := k.StartReplica(harness.Build(b, "./test/probe/main"), env{"PROBE_DIR": s.dir}, string(probe.AtLeastOnce)).WaitReady()
				defer r.Stop()
				began := time.Now()
				s.waitMetric(r, float64(want), "headwater_records_handled_total")
				return time.Since(began).Seconds(), peakOf(b, r)
			}
			for b.Loop() {
				normal, normalMemory := run(true, records)
				stuck, stuckMemory := run(false, records-records/every)
				b.ReportMetric(normal/stuck, "rate-ratio")
				b.ReportMetric(stuckMemory/normalMemory, "memory-ratio")
			}
		})
	}
}
